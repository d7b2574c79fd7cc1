package datasets_test

import (
	"math"
	"testing"

	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/series"
)

func TestSpiralsLieOnTheirCurves(t *testing.T) {
	// At the end of the grid the angles are 6π and 1.
	for kind, want := range [][]float64{{15*math.Cos(1) - 5, 15 * math.Sin(1)}, {5 + 1.8*math.Pi, 0}} {
		got := datasets.SpiralTruth(series.Series{Labels: []float64{float64(kind), 899}}, datasets.SpiralTimes(100, 101))[0]
		if math.Hypot(got[0]-want[0], got[1]-want[1]) > 1e-9 {
			t.Errorf("curve %d ends at %v, want %v", kind, got, want)
		}
	}
	set, squares, archimedean := datasets.Spirals(1000, 1), 0.0, 0.0
	for _, s := range set {
		if start := datasets.SpiralStart(s); start < 100 || start > 899 {
			t.Fatalf("a window starts at %d", start)
		}
		archimedean += s.Labels[0]
		for i, clean := range datasets.SpiralTruth(s, s.Times) {
			squares += math.Pow(math.Hypot(s.Values[i][0]-clean[0], s.Values[i][1]-clean[1]), 2)
		}
	}
	if noise := math.Sqrt(squares / 200_000); math.Abs(noise-0.3) > 0.003 || math.Abs(archimedean-500) > 60 {
		t.Errorf("the noise is %g, and %g of 1000 are Archimedean", noise, archimedean)
	}
}
