package forecast_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/odelab/odelab/internal/testbackend"
	"github.com/odelab/odelab/sciml/forecast"
	"github.com/odelab/odelab/sciml/table"
)

// The files in testdata stand for the models that users have saved: never regenerate them. The model has every part
// that the format describes: rotations, both modulators, a covariate, sliding windows and a drifting variable.
func TestVersion1StillPredictsTheSame(t *testing.T) {
	m := must(forecast.Load(testbackend.Get(t), filepath.Join("testdata", "v1.model")))
	data := must(table.ReadFile(filepath.Join("testdata", "v1.csv"), table.Options{Like: m.Layout()}))
	got := must(m.Predict(t.Context(), data.Series, []float64{-1, 20.5, 62, 90}))[0]
	for column, rows := range map[string][][]float64{"mean": got.Mean, "lower": got.Lower, "upper": got.Upper} {
		want := must(table.ReadFile(filepath.Join("testdata", "v1-predictions.csv"),
			table.Options{Variable: "variable", Value: column})).Series[0].Values
		if !near(slices.Concat(rows...), slices.Concat(want...), 2e-3) {
			t.Errorf("%s: got %v, want %v", column, rows, want)
		}
	}
}
