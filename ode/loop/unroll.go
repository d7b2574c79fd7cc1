package loop

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"
)

const maxUnrolledNodes = 4000

// isFasterUnrolled reports whether to write a scan out step by step, given the nodes of one step. The Go backend
// compiles a few thousand nodes in milliseconds, and the gradient then reuses each step's activations instead of
// computing them again. On a long chain of constants, though, its compiler takes exponential time.
func isFasterUnrolled(inputs, step []*graph.Node) bool {
	return isGoBackend(inputs[0].Graph()) && inputs[0].Shape().Dim(0)*len(step) <= maxUnrolledNodes &&
		!contains(step, graph.NodeTypeWhile) && !slices.ContainsFunc(inputs, (*graph.Node).IsConstantExpression)
}

func unroll(carry, inputs []*graph.Node, body Body) (last, outputs []*graph.Node) {
	steps := make([][]*graph.Node, inputs[0].Shape().Dim(0))
	for _, input := range inputs {
		for i, row := range unstack(input) {
			steps[i] = append(steps[i], row)
		}
	}
	for i := range steps {
		carry, steps[i] = body(slices.Clone(carry), steps[i])
	}
	for k := range steps[0] {
		rows := make([]*graph.Node, len(steps))
		for i := range rows {
			rows[i] = steps[i][k]
		}
		outputs = append(outputs, graph.Stack(rows, 0))
	}
	return carry, outputs
}

// unstack splits x along its first axis. The gradient of each slice would fill a tensor as large as x, so one
// gradient stacks them all instead.
func unstack(x *graph.Node) []*graph.Node {
	rows := make([]*graph.Node, x.Shape().Dim(0))
	for i := range rows {
		rows[i] = graph.Squeeze(graph.Slice(x, graph.AxisElem(i)), 0)
	}
	return attach(rows, []*graph.Node{x}, func(cotangents []*graph.Node, _ []bool) []*graph.Node {
		for i, cotangent := range cotangents {
			if cotangent == nil {
				cotangents[i] = graph.ZerosLike(rows[i])
			}
		}
		return []*graph.Node{graph.Stack(cotangents, 0)}
	})
}
