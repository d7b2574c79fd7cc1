package ode_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/odelab/odelab/internal/testbackend"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/ode/problems"
)

// ralston stands for a user's own table.
var ralston = &ode.Method{
	Name: "Ralston", Order: 2,
	Stages:  []ode.Stage{{}, {Time: 2. / 3, Weights: []float64{2. / 3}}},
	Weights: []float64{0.25, 0.75},
}

var methods = []*ode.Method{
	ode.Euler, ode.Midpoint, ode.Heun, ode.RK4, ode.RK38, ode.Bosh3, ode.Dopri5, ode.Tsit5, ode.Dop853, ralston,
}

// TestOrder takes one step of size h and one of h/2, from many points of a known solution. The largest error of a
// method of order p falls by 2^(p+1).
func TestOrder(t *testing.T) {
	const starts = 64
	wave := problems.Wave
	for _, method := range methods {
		t.Run(method.Name, func(t *testing.T) {
			worst := func(h float64) (atEnd, within float64) {
				var y0, times [][]float64
				for i := range starts {
					t0 := 2 * math.Pi * float64(i) / starts
					y0, times = append(y0, wave.Exact(t0)), append(times, []float64{t0, t0 + 0.3*h, t0 + h})
				}
				results, err := ode.NewSolver[float64](
					testbackend.Get(t),
					wave.Field,
					ode.Options{Method: method, StepSize: h},
				).SolveBatch(y0, times)
				if err != nil {
					t.Fatal(err)
				}
				for i, result := range results {
					within = max(within, math.Abs(result.Y[1][0]-wave.Exact(times[i][1])[0]))
					atEnd = max(atEnd, math.Abs(result.Y[2][0]-wave.Exact(times[i][2])[0]))
				}
				return atEnd, within
			}
			// Steps as small as rounding allows.
			h := map[int]float64{5: 0.06, 8: 0.4}[method.Order]
			if h == 0 {
				h = 0.03
			}
			end, within := worst(h)
			halfEnd, halfWithin := worst(h / 2)
			order, denseOrder := math.Log2(end/halfEnd)-1, math.Log2(within/halfWithin)-1
			t.Logf("order %.2f, interpolant %.2f", order, denseOrder)
			if !(math.Abs(order-float64(method.Order)) <= 0.3 &&
				math.Abs(denseOrder-float64(method.InterpolantOrder())) <= 0.3) {
				t.Errorf("want %d and %d", method.Order, method.InterpolantOrder())
			}
		})
	}
}

func TestAdaptiveMethodsMeetTheTolerance(t *testing.T) {
	wave, times := problems.Wave, []float64{0, 0.7, 1.9, 3}
	for _, method := range methods {
		if method.Error == nil {
			continue
		}
		solver := ode.NewSolver[float32](testbackend.Get(t), wave.Field, ode.Options{Method: method})
		result, err := solver.Solve([]float32{0.4}, times)
		if err != nil {
			t.Fatal(err)
		}
		for i, time := range times {
			near(t, method.Name, []float64{float64(result.Y[i][0])}, 1e-4, wave.Exact(time)...)
		}
	}
}

func TestStepOfAMethod(t *testing.T) {
	got := evaluate(t, func(g *Graph) []*Node {
		cubic := func(t, _ *Node) *Node { return Mul(t, Square(t)) }
		one := Const(g, 1.0)
		return []*Node{ode.RK4.Step(decay, one, one, Const(g, 5.0)), ode.RK4.Step(cubic, one, one, one)}
	})
	near(t, "y", slices.Concat(got...), 1e-12, 1-5+25./2-125./6+625./24, 1+15./4)
}

type detestReference struct {
	Times, Tolerances []float64
	Problems          map[string]struct {
		Y           [][]float64
		Evaluations []int
	}
}

// TestDETEST compares with testdata/detest.json: values with SciPy's DOP853, and work with torchdiffeq's dopri5.
func TestDETEST(t *testing.T) {
	var reference detestReference
	text, err := os.ReadFile("testdata/detest.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &reference); err != nil {
		t.Fatal(err)
	}
	if len(problems.DETEST()) != 25 || len(reference.Problems) != 25 {
		t.Fatal("DETEST has 25 problems")
	}
	ours, theirs, worst := 0, 0, 0.0
	for _, problem := range problems.DETEST() {
		want := reference.Problems[problem.Name]
		solve := func(options ode.Options) ode.Result[float64] {
			result, err := ode.NewSolver[float64](testbackend.Get(t), problem.Field, options).Solve(problem.Y0, reference.Times)
			if err != nil {
				t.Fatal(problem.Name, err)
			}
			return result
		}
		for _, method := range []*ode.Method{ode.Dopri5, ode.Dop853} {
			got := solve(ode.Options{Method: method, RelTol: 1e-12, AbsTol: 1e-13})
			near(t, problem.Name+" "+method.Name, slices.Concat(got.Y...), 1e-8, slices.Concat(want.Y...)...)
		}
		for i, tolerance := range reference.Tolerances {
			got := solve(ode.Options{RelTol: tolerance, AbsTol: tolerance}).Evaluations
			ratio := float64(got) / float64(want.Evaluations[i])
			ours, theirs, worst = ours+got, theirs+want.Evaluations[i], max(worst, ratio)
			if ratio > 1.1 {
				t.Errorf("%s at %g: %d evaluations, and torchdiffeq needs %d", problem.Name, tolerance, got, want.Evaluations[i])
			}
		}
	}
	t.Logf("%d evaluations against torchdiffeq's %d; the worst ratio is %.3f", ours, theirs, worst)
}
