package ode

import (
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
)

// Method is an explicit Runge-Kutta method, as a Butcher table. Fill one in to use a method of your own.
//
// A step evaluates its s stages, then the field at the new state, then any extra stages. Rows index those slopes in
// that order, and may leave out trailing zeros. The slope at the new state is the next step's first stage, so a
// "first same as last" table lists one stage fewer than its paper does.
type Method struct {
	Name string
	// Order is the order of convergence.
	Order int
	// Stages lists the s stages. The first is at time 0 and has no weights.
	Stages []Stage
	// Weights combine the s stages into the new state.
	Weights []float64

	// Error weighs the s+1 slopes into an estimate of the step's error. Without it the step size must be fixed.
	Error []float64
	// ErrorOrder is the power of the step size by which that estimate shrinks.
	ErrorOrder int
	// CoarseError, a second estimate of lower order, turns the norm r of the first into r²/√(r² + 0.01 r_coarse²).
	CoarseError []float64

	// Dense raises the order of the cubic Hermite interpolant by one for each row. Row i weighs the slopes into the
	// coefficient of θ²(1-θ)², θ³(1-θ)², θ³(1-θ)³, ..., as in Hairer's DOPRI5 and DOP853.
	Dense [][]float64
	// DenseStages are extra stages that only Dense reads.
	DenseStages []Stage
}

// Stage is one evaluation of the field, at t + Time·h and y + h Σ Weights[j]·k[j].
type Stage struct {
	Time    float64
	Weights []float64
}

// InterpolantOrder is the order of the polynomial that gives outputs between the ends of a step.
func (m *Method) InterpolantOrder() int { return min(m.Order, 3+len(m.Dense)) }

// slopes is the number of slopes that a step has.
func (m *Method) slopes() int { return len(m.Stages) + 1 + len(m.DenseStages) }

func (m *Method) validate() error {
	s := len(m.Stages)
	switch {
	case s == 0 || len(m.Weights) > s:
		return fmt.Errorf("it has %d stages and %d weights", s, len(m.Weights))
	case !sumsTo(m.Weights, 1):
		return fmt.Errorf("its weights %v do not sum to 1", m.Weights)
	case m.Error != nil && m.ErrorOrder < 1:
		return fmt.Errorf("it has Error weights, but ErrorOrder is %d", m.ErrorOrder)
	}
	for i, stage := range slices.Concat(m.Stages, []Stage{{1, m.Weights}}, m.DenseStages) {
		if len(stage.Weights) > i || !sumsTo(stage.Weights, stage.Time) {
			return fmt.Errorf("stage %d must weigh only earlier stages, with weights that sum to its time", i)
		}
	}
	for i, row := range append([][]float64{m.Error, m.CoarseError}, m.Dense...) {
		if len(row) > m.slopes() || (i < 2 && len(row) > s+1) || !sumsTo(row, 0) {
			return fmt.Errorf("the error or dense weights %v must sum to 0, with at most one for each slope", row)
		}
	}
	return nil
}

func sumsTo(values []float64, want float64) bool {
	for _, v := range values {
		want -= v
	}
	return math.Abs(want) < 1e-9
}

// Step takes one step of size h from y at time t, as ordinary graph operations, with no loop and no error control.
// H is a scalar or broadcasts against y, and t against h. Use it inside a [loop.Scan], or for second derivatives.
func (m *Method) Step(f Field, t, y, h *Node) *Node {
	at := func(fraction float64, y *Node) *Node {
		return f(Add(t, MulScalar(ConvertDType(h, t.DType()), fraction)), y)
	}
	next, _ := m.advance(at, y, f(t, y), ConvertDType(h, y.DType()))
	return next
}

// stageField evaluates the field at a fraction of the step.
type stageField func(fraction float64, y *Node) *Node

// advance returns the new state, and each stage's slope times h.
func (m *Method) advance(f stageField, y, slope, h *Node) (next *Node, increments []*Node) {
	increments = runStages(m.Stages[1:], f, y, h, []*Node{Mul(h, slope)})
	return Add(y, combine(m.Weights, increments)), increments
}

func runStages(stages []Stage, f stageField, y, h *Node, increments []*Node) []*Node {
	for _, stage := range stages {
		increments = append(increments, Mul(h, f(stage.Time, Add(y, combine(stage.Weights, increments)))))
	}
	return increments
}

// combine returns Σ weights[i]·terms[i].
func combine(weights []float64, terms []*Node) *Node {
	var sum *Node
	for i, weight := range weights {
		if weight == 0 {
			continue
		}
		term := terms[i]
		if weight != 1 {
			term = MulScalar(term, weight)
		}
		if sum != nil {
			term = Add(sum, term)
		}
		sum = term
	}
	if sum == nil {
		return ZerosLike(terms[0])
	}
	return sum
}
