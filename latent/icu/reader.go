package icu

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/ode/loop"
	"github.com/odelab/odelab/sciml/series"
)

// Reader condenses a stay from [Bin]. An ODE-RNN runs forward through it, and its states stand beside a few
// statistics of each variable, which a few thousand stays are too few to teach a network.
type Reader struct {
	// Hidden is the size of the ODE-RNN's state.
	Hidden int
	// Spans is the number of equal parts of the stay, over each of which the states are averaged. It divides 24.
	Spans int
	// Limit is the size at which values are cut off.
	Limit float64
	// Dropout is the share of the result that training sets to zero.
	Dropout float64
}

// Read is a [latent.Reader].
func (r Reader) Read(scope *model.Scope, batch series.Batch) *Node {
	if rows := batch.Values.Shape().Dim(1); rows != bins {
		exceptions.Panicf("icu: the model reads %d rows a stay, not %d; pass the stays through icu.Bin", bins, rows)
	}
	batch.Values = MinScalar(MaxScalar(batch.Observed(), -r.Limit), r.Limit)
	states := r.states(scope, batch)
	summary := Concatenate([]*Node{
		Squeeze(SliceAxis(states, 1, AxisElem(-1)), 1),
		Reshape(ReduceMean(Reshape(states, batch.Size(), r.Spans, -1, r.Hidden), 2), batch.Size(), -1),
		statistics(batch),
	}, -1)
	if r.Dropout == 0 || !scope.IsTraining(summary.Graph()) {
		return summary
	}
	return Where(keepAtRandom(scope, summary, r.Dropout), DivScalar(summary, 1-r.Dropout), ZerosLike(summary))
}

// states returns the state after each row, carried to the next row or to the stay's end: [batch, time, Hidden].
func (r Reader) states(scope *model.Scope, batch series.Batch) *Node {
	rows := nets.Beside(Concatenate([]*Node{carryForward(batch), batch.Indicators()}, -1), batch.Covariates)
	embedded := series.Batch{
		Times:  GrowRight(batch.Times, 1, 1, 1),
		Values: GrowRight(nets.Dense(scope.In("embedding"), rows, r.Hidden, nets.ReLU), 1, 1, 0),
	}
	// A gap is a 24th of the unit of time, so one Euler step crosses it.
	solver := ode.Options{Method: ode.Euler, Steps: 1}
	odeRNN := latent.ODERNN{Hidden: r.Hidden, Field: nets.MLP(nets.Tanh, r.Hidden), Solver: solver}
	return SliceAxis(odeRNN.States(scope.In("odernn"), embedded), 1, AxisRangeToEnd(1))
}

// carryForward returns each variable's latest value at each row, or 0 before its first.
func carryForward(batch series.Batch) *Node {
	inputs := []*Node{Transpose(batch.Values, 0, 1), Transpose(IsPositive(batch.Indicators()), 0, 1)}
	start := nets.ZeroState(batch.Values, batch.Values.Shape().Dim(-1))
	_, latest := loop.Scan([]*Node{start}, inputs, func(carry, row []*Node) (next, outputs []*Node) {
		next = []*Node{Where(row[1], row[0], carry[0])}
		return next, next
	})
	return Transpose(latest[0], 0, 1)
}

// statistics returns, for each variable, its recent level, that level's distance from the usual, its mean, its spread
// and whether it was measured at all: [batch, 5·dim]. All are 0 if it was not.
func statistics(batch series.Batch) *Node {
	const memory = 8.0 / Hours // A value's weight in the recent level falls by e in this time.
	mean := func(x, weights *Node) *Node {
		return Div(ReduceSum(Mul(x, weights), 1), MaxScalar(ReduceSum(weights, 1), 1))
	}
	observed := batch.Indicators()
	recent := mean(batch.Values, Mul(observed, Exp(DivScalar(InsertAxes(latent.Elapsed(batch), -1), memory))))
	level := mean(batch.Values, observed)
	spread := Sqrt(MaxScalar(Sub(mean(Square(batch.Values), observed), Square(level)), 0))
	return Concatenate([]*Node{recent, Abs(recent), level, MulScalar(spread, 2), ReduceMax(observed, 1)}, -1)
}

// keepAtRandom returns booleans shaped like x, each false with the given chance.
func keepAtRandom(scope *model.Scope, x *Node, chance float64) *Node {
	uniform := scope.RandomUniform(x.Graph(), shapes.Make(dtypes.Float32, x.Shape().Dimensions...))
	return GreaterOrEqual(uniform, ConstAs(uniform, chance))
}
