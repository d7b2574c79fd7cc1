package forecast

import (
	"math"
	"testing"
)

func TestTheMeanIsContinuousAtTheLastObservation(t *testing.T) {
	c := calibration{Inside: correction{Carry: 1, Width: 2}, Outside: correction{Carry: 0.25, Width: 2}}
	e := estimate{mean: []float64{1}, std: []float64{1}, residual: []float64{4}, floors: []float64{0}}
	for outside, want := range map[float64]float64{0: 5, 1e-9: 5, 0.01: 2, 1: 2} {
		e.outside = outside
		if mean, _, _ := c.interval(e, 0); math.Abs(mean-want) > 1e-6 {
			t.Errorf("%g windows after it the mean is %g, not %g", outside, mean, want)
		}
	}
}
