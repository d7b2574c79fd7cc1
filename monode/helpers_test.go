package monode

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/internal/testbackend"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/sciml/series"
)

// evaluate returns each series' row of what build gives.
func evaluate(
	t *testing.T, set []series.Series, build func(*model.Scope, series.Batch) *graph.Node,
) ([][]float32, error) {
	t.Helper()
	exec := series.NewExec(testbackend.Get(t), model.NewStore(),
		func(scope *model.Scope, batch series.Batch, _ []*graph.Node) ([]*graph.Node, []*ode.Solution) {
			return []*graph.Node{build(scope, batch)}, nil
		})
	defer exec.Close()
	results, err := exec.Map(t.Context(), set, nil, len(set), 1)
	rows := make([][]float32, len(results))
	for i := range results {
		rows[i] = results[i][0]
	}
	return rows, err
}

func mustEvaluate(t *testing.T, set []series.Series, build func(*model.Scope, series.Batch) *graph.Node) [][]float32 {
	t.Helper()
	rows, err := evaluate(t, set, build)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// ramp returns one variable that counts up from first, at times 0.1 apart.
func ramp(first float64, length int) (s series.Series) {
	for i := range length {
		s.Times, s.Values = append(s.Times, 0.1*float64(i)), append(s.Values, []float64{first + float64(i)})
	}
	return s
}

func identity(_ *model.Scope, x *graph.Node, _ int) *graph.Node { return x }

func checkClose[T float32 | float64](t *testing.T, what string, got T, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}
