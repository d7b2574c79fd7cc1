// Package problems holds initial value problems with known answers, for tests, benchmarks and lessons.
package problems

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/odelab/odelab/ode"
)

// Problem is an initial value problem that starts at time 0. Its field takes y as [dim].
type Problem struct {
	Name  string
	Field ode.FieldWithArgs
	Y0    []float64
	End   float64
	// Exact is the solution in closed form, or nil.
	Exact func(t float64) []float64
}

// Wave is y' = y² cos t from 0.4, whose solution is 1/(2.5 - sin t). It is nonlinear and depends on time, so a method
// shows no more than its true order on it.
var Wave = Problem{
	Name: "wave", Y0: []float64{0.4}, End: 3,
	Field: func(t, y *Node, _ ...*Node) *Node { return Mul(Square(y), ConvertDType(Cos(t), y.DType())) },
	Exact: func(t float64) []float64 { return []float64{1 / (2.5 - math.Sin(t))} },
}

// VanDerPol is the oscillator x″ = μ(1 - x²)x′ - x, on y = (x, x′). Y is [2] or [batch, 2], and the one argument, μ,
// is [1] or [batch].
func VanDerPol(_, y *Node, args ...*Node) *Node {
	parts := Split(y, -1, 2)
	x, v := parts[0], parts[1]
	mu := Reshape(args[0], append([]int{-1}, x.Shape().Dimensions[1:]...)...)
	return Concatenate([]*Node{v, Sub(Mul(Mul(mu, OneMinus(Square(x))), v), x)}, -1)
}
