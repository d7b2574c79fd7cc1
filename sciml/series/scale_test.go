package series_test

import (
	"math"
	"slices"
	"testing"

	"github.com/odelab/odelab/sciml/series"
)

func TestStandardize(t *testing.T) {
	nan := math.NaN()
	// The variables: one far from zero, one constant, one never observed.
	set := []series.Series{
		{Times: []float64{0, 1}, Values: [][]float64{{1e9 - 2, 0.1, nan}, {nan, 0.1, nan}}, Covariates: []float64{10}},
		{Times: []float64{0}, Values: [][]float64{{1e9 + 2, 0.1, nan}}, Covariates: []float64{20}},
	}
	scaling := series.Standardize(set)
	want := series.Scales{{Center: 1e9, Unit: 2}, {Center: 0.1, Unit: 1}, {Unit: 1}, {Center: 15, Unit: 5}}
	if !slices.Equal(slices.Concat(scaling.Values, scaling.Covariates), want) {
		t.Fatalf("got %v", scaling)
	}
	scaled := scaling.Apply(set[0])
	if scaled.Values[0][0] != -1 || !math.IsNaN(scaled.Values[1][0]) || scaled.Covariates[0] != -1 {
		t.Errorf("got %v", scaled)
	}
	if back := scaling.Values[0].Undo(-1); back != 1e9-2 || set[0].Values[0][0] != 1e9-2 {
		t.Errorf("undone to %v, and the original is now %v", back, set[0].Values[0][0])
	}
}
