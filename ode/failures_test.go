package ode_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/odelab/odelab/ode"
)

func TestBlowUpKeepsEarlierOutputs(t *testing.T) {
	got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
		y0 := Const(g, 1.0)
		return ode.Solve(square, y0, vector(g, 0, 0.5, 2), tight), []*Node{y0}
	})
	failure := got.failsWith(t, ode.StepTooSmall)
	near(t, "y", got.y, 1e-7, 1, 2, nan)
	near(t, "gradient", got.gradients[0], 1e-6, 1+4)
	near(t, "time", []float64{failure.Time}, 1e-6, 1)
	if failure.StepSize <= 0 || failure.StepSize > 1e-12 || failure.Magnitude < 1e10 {
		t.Errorf("the error does not describe a blow-up: %v", failure)
	}
}

func TestNaNIsNotUnderflow(t *testing.T) {
	for _, c := range []struct{ rate, y0 float64 }{{nan, 1}, {1, nan}, {1, math.Inf(1)}} {
		got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
			return ode.Solve(func(_, y *Node) *Node { return MulScalar(y, c.rate) }, Const(g, c.y0), vector(g, 0, 1)), nil
		})
		if failure := got.failsWith(t, ode.NonFinite); failure.Accepted+failure.Rejected != 0 {
			t.Errorf("%+v was not refused at once: %v", c, failure)
		}
		near(t, "y(1)", got.y[1:], 0, nan)
	}
}

func TestMinStepDoesNotAcceptBadSteps(t *testing.T) {
	got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
		return ode.Solve(square, Const(g, 1.0), vector(g, 0, 2), ode.Options{MinStep: 1e-3}), nil
	})
	if failure := got.failsWith(t, ode.StepTooSmall); failure.Time < 0.9 || failure.Time > 1 {
		t.Error(failure)
	}
}

func TestStepCap(t *testing.T) {
	solve := func(maxSteps int) outcome {
		return run(t, func(g *Graph) (*ode.Solution, []*Node) {
			stiff := func(t, y *Node) *Node { return MulScalar(Sub(y, Cos(t)), -1e4) }
			options := ode.Options{RelTol: 1e-5, AbsTol: 1e-6, MaxSteps: maxSteps}
			return ode.Solve(stiff, Const(g, 1.0), vector(g, 0, 0.1, 2), options), nil
		})
	}
	capped := solve(1000)
	failure := capped.failsWith(t, ode.TooManySteps)
	if failure.Accepted+failure.Rejected != 1000 || failure.Time < 0.2 || failure.Time > 0.4 ||
		!strings.Contains(failure.Error(), "stiff") {
		t.Error(failure)
	}
	near(t, "y", capped.y, 1e-4, 1, math.Cos(0.1), nan)
	near(t, "y(2)", solve(0).succeeds(t).y[2:], 1e-5, -0.416056)
}

func TestBadSamplesSpareTheOthers(t *testing.T) {
	eachMode(t, func(t *testing.T, options ode.Options) {
		got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
			y0, k := vector(g, nan, 0.1, 2), Const(g, 1.0)
			options.Start = Const(g, 0.0)
			field := func(_, y *Node) *Node { return Mul(k, Square(y)) }
			return ode.SolveBatch(field, y0, vector(g, 1), options), []*Node{y0, k, options.Start}
		})
		if failure := got.failsWith(t, ode.NonFinite); failure.Sample != 0 || failure.Others != 1 {
			t.Error(failure)
		}
		if got.stats[1].Status != ode.Success || got.stats[2].Status != ode.StepTooSmall {
			t.Errorf("statuses: %+v", got.stats)
		}
		near(t, "time of failure", []float64{got.stats[2].Time}, 1e-6, 0.5)
		near(t, "y", got.y, 1e-8, nan, 1./9, nan)
		near(t, "∂/∂y0", got.gradients[0], 1e-7, 0, 1/0.81, 0)
		near(t, "∂/∂k", got.gradients[1], 1e-7, 1./81)
		near(t, "∂/∂t0", got.gradients[2], 1e-7, -1./81)
	})
}

func TestSamplesOutsideTheLossDoNoHarm(t *testing.T) {
	eachMode(t, func(t *testing.T, options ode.Options) {
		got := evaluate(t, func(g *Graph) []*Node {
			// The second sample cannot be run backward, and the third rests where the field has no derivative.
			k, damping := Const(g, 1.0), vector(g, 0, 60, 0)
			field := func(_, y *Node) *Node { return Add(Sqrt(Mul(k, y)), Mul(damping, OneMinus(y))) }
			ys := ode.SolveBatch(field, vector(g, 1, 3, 0), Const(g, [][]float64{{0, 1}, {0, 1}, {0, 0}}), options).Y
			return autodiff.Gradient(ReduceAllSum(Mul(ys, Const(g, [][]float64{{0, 1}, {0, 0}, {0, 1}}))), k)
		})
		near(t, "∂/∂k of (1 + √k/2)²", got[0], 1e-7, 0.75)
	})
}

func TestFixedStepBlowUpSparesTheOthers(t *testing.T) {
	got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
		k := Const(g, 1.0)
		field := func(_, y *Node) *Node { return Mul(k, Square(y)) }
		return ode.SolveBatch(field, vector(g, 0.1, 5), vector(g, 0, 1), ode.Options{Method: ode.RK4, Steps: 50}), []*Node{k}
	})
	got.failsWith(t, ode.NonFinite)
	near(t, "y", got.y, 1e-8, 0.1, 1./9, 5, nan)
	near(t, "∂/∂k", got.gradients[0], 1e-8, 1./81)
}

func TestFewFixedStepsReportFailuresToo(t *testing.T) {
	solve := func(times ...float64) outcome {
		return run(t, func(g *Graph) (*ode.Solution, []*Node) {
			return ode.SolveBatch(
				square,
				vector(g, 1e100),
				Const(g, times),
				ode.Options{Method: ode.Euler, Steps: 1, Joint: true},
			), nil
		})
	}
	got := solve(1, 2, 3, 4)
	if failure := got.failsWith(t, ode.NonFinite); failure.Time != 2 || failure.Accepted != 1 {
		t.Error(failure)
	}
	near(t, "y", got.y, 1e-15, 1e100, 1e200, nan, nan)
	got = solve(0, 0, -1, 0)
	got.failsWith(t, ode.BadTimes)
	near(t, "y", got.y, 0, nan, nan, nan, nan)
}

func TestTrialStepOutsideTheDomain(t *testing.T) {
	for _, c := range []struct {
		options   ode.Options
		tolerance float64
	}{{ode.Options{RelTol: 1e-3, AbsTol: 1e-6}, 1e-3}, {tight, 1e-7}} {
		got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
			// The second sample goes on while the first has its steps rejected.
			y0, k := vector(g, 1, 4), vector(g, 1, 1)
			field := func(_, y *Node) *Node { return Neg(Mul(k, Sqrt(y))) }
			return ode.SolveBatch(field, y0, vector(g, 0, 1.9), c.options), []*Node{y0, k}
		}).succeeds(t)
		near(t, "y", got.y, c.tolerance, 1, 0.0025, 4, 1.1025)
		near(t, "∂/∂y0", got.gradients[0], c.tolerance, 1+0.05, 1+0.525)
		near(t, "∂/∂k", got.gradients[1], c.tolerance, -0.095, -1.995)
		if c.options.RelTol == 1e-3 && got.stats[0].Rejected == 0 {
			t.Error("no step was rejected, so this tests nothing")
		}
	}
}

func TestZeroField(t *testing.T) {
	eachMode(t, func(t *testing.T, options ode.Options) {
		got := run(t, func(g *Graph) (*ode.Solution, []*Node) {
			y0, rate := vector(g, 1, 0), vector(g, 0, 0)
			return ode.SolveBatch(
				func(_, y *Node) *Node { return Mul(rate, y) },
				y0,
				vector(g, 0, 1),
				options,
			), []*Node{
				y0,
				rate,
			}
		}).succeeds(t)
		near(t, "y", got.y, 1e-12, 1, 1, 0, 0)
		near(t, "∂/∂y0", got.gradients[0], 1e-9, 2, 2)
		near(t, "∂/∂rate", got.gradients[1], 1e-9, 1, 0)
	})
}

func TestAdjointFailureIsReported(t *testing.T) {
	solve := func(options ode.Options, f func(rate, y *Node) *Node, y0 float64) outcome {
		return run(t, func(g *Graph) (*ode.Solution, []*Node) {
			rate := Const(g, 1.0)
			return ode.Solve(func(_, y *Node) *Node { return f(rate, y) }, Const(g, y0), vector(g, 0, 1), options), []*Node{rate}
		})
	}
	cubic := func(rate, y *Node) *Node { return Neg(Mul(rate, Mul(y, Square(y)))) }
	got := solve(tight, cubic, 1000).succeeds(t)
	near(t, "y", got.y, 1e-6, 1000, 0.707107)
	near(t, "∂/∂rate", got.gradients[0], 1e-6, -0.353553)

	adjoint := ode.Options{RelTol: 1e-5, AbsTol: 1e-6, Gradient: ode.Adjoint}
	// The second runs backward without trouble, but to the wrong place.
	relaxing := func(rate, y *Node) *Node { return MulScalar(Mul(rate, OneMinus(y)), 40) }
	for _, got := range []outcome{solve(adjoint, cubic, 1000), solve(adjoint, relaxing, 2)} {
		got.failsWith(t, ode.AdjointFailed)
		near(t, "∂/∂rate", got.gradients[0], 0, nan)
	}
}

func TestRefusals(t *testing.T) {
	solve := func(options ode.Options) func(*Graph) {
		return func(g *Graph) { ode.Solve(decay, Const(g, 1.0), vector(g, 0, 5), options) }
	}
	doubled := &ode.Method{Stages: []ode.Stage{{}}, Weights: []float64{2}}
	for want, build := range map[string]func(*Graph){
		"needs StepSize or Steps": solve(ode.Options{Method: ode.RK4}),
		"the wrong sign":          solve(ode.Options{Method: ode.Euler, Steps: 1, Gradient: ode.Adjoint}),
		"not negative":            solve(ode.Options{RelTol: -1}),
		"do not sum to 1":         solve(ode.Options{Steps: 1, Method: doubled}),
		"floats that cross zero":  solve(ode.Options{Event: func(_, y *Node) *Node { return IsPositive(y) }}),
		"nothing to solve":        func(g *Graph) { ode.Solve(decay, Const(g, 1.0), vector(g, 1)) },
		"the field returned": func(g *Graph) {
			ode.Solve(func(_, y *Node) *Node { return ReduceAllSum(y) }, vector(g, 1, 2), vector(g, 0, 1))
		},
		"graph.While": func(g *Graph) {
			k := Const(g, 2.0)
			field := func(_, y *Node) *Node {
				below := NewClosure(g, func(g *Graph) []*Node {
					return []*Node{LessThan(Parameter(g, "x", k.Shape()), Const(g, 5.0))}
				})
				times := NewClosure(g, func(g *Graph) []*Node { return []*Node{Mul(Parameter(g, "x", k.Shape()), k)} })
				return Mul(y, While(below, times, Const(g, 1.0))[0])
			}
			autodiff.Gradient(ReduceAllSum(ode.Solve(field, Const(g, 1.0), vector(g, 0, 1)).Y), k)
		},
		"differentiated again": func(g *Graph) {
			y0 := Const(g, 0.5)
			autodiff.Gradient(autodiff.Gradient(ReduceAllSum(ode.Solve(square, y0, vector(g, 0, 1)).Y), y0)[0], y0)
		},
		"random numbers": func(g *Graph) {
			ode.Solve(func(_, y *Node) *Node {
				_, noise := RandomNormal(RNGDefault, RNGStateFromSeedForGraph(g, RNGDefault, 1), y.Shape())
				return noise
			}, vector(g, 1), vector(g, 0, 1))
		},
	} {
		t.Run(want, func(t *testing.T) {
			if got := refusal(t, build); !strings.Contains(got, want) {
				t.Errorf("got %q", got)
			}
		})
	}
}
