package loop

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"
)

const maxUnrolledNodes = 16_000

// isFasterUnrolled reports whether to write a scan out step by step, given the nodes of one step. The Go backend
// compiles that many nodes in under a second, and the gradient then reuses each step's activations instead of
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

func unstack(x *graph.Node) []*graph.Node {
	rows := Split(x, 0, x.Shape().Dim(0))
	for i, row := range rows {
		rows[i] = graph.Squeeze(row, 0)
	}
	return rows
}

// Split is [graph.Split] with a cheaper gradient: one concatenation, where that fills a tensor as large as x for
// each part.
func Split(x *graph.Node, axis, count int) []*graph.Node {
	parts := graph.Split(x, axis, count)
	return attach(parts, []*graph.Node{x}, func(cotangents []*graph.Node, _ []bool) []*graph.Node {
		for i, cotangent := range cotangents {
			if cotangent == nil {
				cotangents[i] = graph.ZerosLike(parts[i])
			}
		}
		return []*graph.Node{graph.Concatenate(cotangents, axis)}
	})
}
