package loop

import (
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/support/xslices"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"
)

// Backward builds a reverse pass. It gets one cotangent for each output, which is nil where the loss does not read
// that output, and returns one gradient for each input. Only the gradients that are wanted need be set.
type Backward func(cotangents []*graph.Node, wanted []bool) []*graph.Node

// WithGradient returns outputs, made to depend on inputs through backward and in no other way. Backward runs once for
// each call of [autodiff.Gradient] that needs it. If it builds a loop, differentiating its results again panics.
func WithGradient(outputs, inputs []*graph.Node, backward Backward) []*graph.Node {
	return attach(outputs, inputs, func(cotangents []*graph.Node, wanted []bool) []*graph.Node {
		var gradients []*graph.Node
		if !contains(trace(outputs[0].Graph(), func() { gradients = backward(cotangents, wanted) }), graph.NodeTypeWhile) {
			return gradients
		}
		reads := slices.DeleteFunc(slices.Concat(inputs, cotangents), func(n *graph.Node) bool { return n == nil })
		guarded := attach(Select(gradients, wanted), reads, refuseSecondOrder)
		return Expand(guarded, wanted)
	})
}

func refuseSecondOrder([]*graph.Node, []bool) []*graph.Node {
	exceptions.Panicf("a gradient through a loop or an ODE solve cannot be differentiated again; " +
		"for second derivatives, unroll the steps with ode.Method.Step")
	return nil
}

// attach joins outputs to inputs with a barrier, whose gradient passes something to each operand. GoMLX visits nodes
// newest first, so the custom gradients around the barrier run in three rounds: the first notes the cotangents, the
// second which inputs are reached, and the third hands out the gradients. Nothing is copied when the graph runs.
func attach(outputs, inputs []*graph.Node, backward Backward) []*graph.Node {
	cotangents, wanted := make([]*graph.Node, len(outputs)), make([]bool, len(inputs))
	var gradients []*graph.Node

	taps := make([]*graph.Node, len(inputs))
	for i, input := range inputs {
		if !input.DType().IsFloat() || input.StopGradient() {
			continue
		}
		taps[i] = graph.IdentityWithCustomGradient(input, func(_, _ *graph.Node) *graph.Node {
			if gradients == nil {
				gradients = backward(slices.Clone(cotangents), slices.Clone(wanted))
				clear(cotangents)
				clear(wanted)
			}
			return gradients[i]
		})
	}
	operands := detach(outputs)
	for i, tap := range taps {
		if tap != nil {
			operands = append(operands, graph.IdentityWithCustomGradient(tap, func(_, v *graph.Node) *graph.Node {
				wanted[i], gradients = true, nil
				return v
			}))
		}
	}
	joined := graph.OptimizationBarriers(operands...)[:len(outputs)]
	for i := range joined {
		joined[i] = graph.IdentityWithCustomGradient(joined[i], func(_, v *graph.Node) *graph.Node {
			cotangents[i] = v
			return v
		})
	}
	return joined
}

// Pullback returns the gradient of Σ outputs·cotangents with respect to each target. A nil cotangent counts as zero.
func Pullback(outputs, cotangents, targets []*graph.Node) []*graph.Node {
	total := graph.ScalarZero(outputs[0].Graph(), dtypes.Float32)
	for i, output := range outputs {
		if cotangents[i] == nil || !output.DType().IsFloat() {
			continue
		}
		// Handing the cotangent over directly spares a product with a tensor of ones.
		seeded := graph.IdentityWithCustomGradient(output, func(_, _ *graph.Node) *graph.Node { return cotangents[i] })
		total = graph.Add(total, graph.ConvertDType(graph.ReduceAllSum(seeded), dtypes.Float32))
	}
	return autodiff.Gradient(total, targets...)
}

// Select returns the items whose flag is set.
func Select[T any](items []T, flags []bool) []T {
	var selected []T
	for i, flag := range flags {
		if flag {
			selected = append(selected, items[i])
		}
	}
	return selected
}

// Expand undoes [Select], with nil where a flag is not set.
func Expand(selected []*graph.Node, flags []bool) []*graph.Node {
	all := make([]*graph.Node, len(flags))
	for i, flag := range flags {
		if flag {
			all[i], selected = selected[0], selected[1:]
		}
	}
	return all
}

// ZerosLike returns a tensor of zeros for each node.
func ZerosLike(nodes []*graph.Node) []*graph.Node { return xslices.Map(nodes, graph.ZerosLike) }

// Accumulate adds each term to its sum.
func Accumulate(sums, terms []*graph.Node) {
	for i := range sums {
		sums[i] = graph.Add(sums[i], terms[i])
	}
}
