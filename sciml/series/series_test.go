package series_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/internal/testbackend"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/sciml/series"
)

// ramp has the values 1, 2, ... at the times 0, 1, ...
func ramp(length int) series.Series {
	s := series.Series{ID: fmt.Sprint("ramp ", length)}
	for i := range length {
		s.Times, s.Values = append(s.Times, float64(i)), append(s.Values, []float64{float64(i + 1)})
	}
	return s
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*series.Series){
		"no times":       func(s *series.Series) { *s = series.Series{} },
		"2 rows":         func(s *series.Series) { s.Values = s.Values[:2] },
		"sort the rows":  func(s *series.Series) { s.Times[2] = 0.5 },
		"time 1 is NaN":  func(s *series.Series) { s.Times[1] = math.NaN() },
		"has 2 values":   func(s *series.Series) { s.Values[1] = []float64{1, 2} },
		"is infinite":    func(s *series.Series) { s.Values[1][0] = math.Inf(1) },
		"has 1 covariat": func(s *series.Series) { s.Covariates = []float64{1} },
	} {
		set := []series.Series{ramp(3), ramp(3)}
		spoil(&set[1])
		if err := series.Validate(set); !errors.Is(err, series.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPlanCoversEachSeriesOnceWithLittlePadding(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		set, times := []series.Series{ramp(20_000)}, 20_000
		for range 500 + random.IntN(500) {
			set = append(set, ramp(1+random.IntN(200)))
			times += set[len(set)-1].Len()
		}
		var members []int
		groups, padded := series.Plan(set, nil, 32), 0
		for _, group := range groups {
			for _, block := range group.Shuffled(random).Cut(group.Rows) {
				members, padded = append(members, block.Members...), padded+block.Rows*block.Length
			}
		}
		slices.Sort(members)
		if len(members) != len(set) || len(slices.Compact(members)) != len(set) || padded > 3*times/2 || len(groups) > 10 {
			t.Fatalf(
				"seed %d: %d groups, %d members of %d, %d times padded to %d",
				seed,
				len(groups),
				len(members),
				len(set),
				times,
				padded,
			)
		}
	}
}

func TestManyLengthsNeedFewGraphs(t *testing.T) {
	var set []series.Series
	for length := 1; length <= 40; length++ {
		set = append(set, ramp(length))
	}
	set[4].Values[0][0] = math.NaN()
	graphs := 0
	exec := series.NewExec(
		testbackend.Get(t),
		model.NewStore(),
		func(_ *model.Scope, b series.Batch, _ []*Node) ([]*Node, []*ode.Solution) {
			graphs++
			last := BroadcastToDims(ReduceMax(b.Times, 1), b.Size())
			return []*Node{ReduceSum(b.Observed(), 1, 2), last}, nil
		},
	)
	results, err := exec.Map(context.Background(), set, nil, 8, 0)
	if err != nil || graphs > 5 {
		t.Fatal(graphs, err)
	}
	for i, result := range results {
		sum := float32((i + 1) * (i + 2) / 2)
		if i == 4 {
			sum--
		}
		if result[0][0] != sum || result[1][0] != float32(i) {
			t.Errorf("series %d: got %v", i, result)
		}
	}
}

func TestFailedSolveNamesTheSeries(t *testing.T) {
	exec := series.NewExec(
		testbackend.Get(t),
		model.NewStore(),
		func(_ *model.Scope, b series.Batch, _ []*Node) ([]*Node, []*ode.Solution) {
			// y' = y² from 1/3 blows up at t = 3.
			y0 := Const(b.Values.Graph(), slices.Repeat([]float64{1. / 3}, b.Size()))
			solution := ode.SolveBatch(func(_, y *Node) *Node { return Square(y) }, y0, b.Times)
			return []*Node{ConvertDType(solution.Y, dtypes.Float32)}, []*ode.Solution{solution}
		},
	)
	_, err := exec.Map(context.Background(), []series.Series{ramp(2), ramp(5), ramp(3)}, nil, 8, 0)
	if !errors.Is(err, ode.StepTooSmall) || !strings.Contains(err.Error(), `series 1 (id "ramp 5")`) {
		t.Error(err)
	}
}

func ExampleExec_Map() {
	set := []series.Series{
		{Times: []float64{0, 1, 4}, Values: [][]float64{{1}, {math.NaN()}, {3}}},
		{Times: []float64{2}, Values: [][]float64{{7}}},
	}
	mean := func(_ *model.Scope, b series.Batch, _ []*Node) ([]*Node, []*ode.Solution) {
		return []*Node{Div(ReduceSum(b.Observed(), 1), ReduceSum(b.Indicators(), 1))}, nil
	}
	results, err := series.NewExec(gobackend.GetBackend(), model.NewStore(), mean).
		Map(context.Background(), set, nil, 32, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0][0], results[1][0])
	// Output: [2] [7]
}
