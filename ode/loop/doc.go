// Package loop makes loops inside a GoMLX graph differentiable, which [graph.While] is not.
//
// [Scan] is the loop that a model needs: a recurrence over a sequence, such as an RNN. It is built from three parts,
// which the solvers of package ode use too:
//
//   - a [Tape] runs a loop, keeps a bounded number of its states, and walks them in reverse;
//   - [Captures] finds the tensors that a loop's body reads from outside;
//   - [WithGradient] attaches the reverse walk to the loop's results.
//
// A body is called several times while the graph is built, and must build the same thing each time. Give it
// scope.ResetVisited() if it creates layers, and draw random numbers outside it.
package loop
