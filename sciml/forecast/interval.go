package forecast

import (
	"context"
	"math"
	"slices"

	"github.com/odelab/odelab/sciml/series"
)

const (
	// Coverage is the share of new observations that an interval is meant to hold.
	Coverage = 0.9
	// normalWidth is the half-width of that interval for a normal distribution, in standard deviations.
	normalWidth = 1.6448536269514722
	// Fewer errors than minErrors cannot place a 90% bound, and fewer than manyErrors may only widen the model's own.
	minErrors, manyErrors = 9, 100
)

// calibration corrects the latent ODE's estimates, between observations and outside them.
type calibration struct {
	Inside  correction `json:"inside"`
	Outside correction `json:"outside"`
}

type correction struct {
	// Carry, from 0 to 1, is how much of the nearby residuals is added to the path. It is small where they are noise.
	Carry float64 `json:"carry"`
	// Width is the interval's half-width, in the model's standard deviations. Zero means that it is not known.
	Width float64 `json:"width"`
}

// interval returns the mean and the distance from it to each end of the interval, standardised. To the degree that the
// model is in doubt, it adds the error to expect if the truth were any value from the training data.
func (c calibration) interval(e estimate, variable int) (mean, half float64) {
	use := c.Inside
	if e.isOutside {
		use = c.Outside
	}
	if use.Width == 0 {
		use.Width, e.doubt = normalWidth, 1
	}
	mean = e.mean[variable] + use.Carry*e.residual[variable]
	return mean, math.Hypot(use.Width*e.std[variable], normalWidth*math.Sqrt(e.doubt*(1+square(mean))))
}

// doubt is 0 for the times that training covers: from a window's start to one window later. It reaches 1 two windows
// after that, and a quarter of a window before, since the model never learns to run backward.
func doubt(window series.Series, t float64) float64 {
	switch {
	case !slices.ContainsFunc(window.Values, func(row []float64) bool { return !isEmpty(row) }):
		return 1
	case t < 0:
		return min(1, -4*t)
	}
	return square(min(1, max(0, t-max(1, lastTime(window)))/2))
}

// calibrate fits the corrections to the held-out values, and records the score on them.
func (m *Model) calibrate(ctx context.Context, parts split) error {
	inside, outside, err := m.trials(ctx, parts.validation, parts.from)
	if err != nil {
		return err
	}
	m.d.Calibration = calibration{correctionFor(inside), correctionFor(outside)}
	t := &m.d.Training
	t.Calibrated = min(m.d.Calibration.Inside.Width, m.d.Calibration.Outside.Width) > 0
	for i, s := range parts.validation {
		t.HeldOutRows += s.Len() - parts.from[i]
	}
	if e := (Evaluation{Interpolation: m.d.score(inside), Forecast: m.d.score(outside)}); !e.isEmpty() {
		t.Validation = &e
	}
	return nil
}

// correctionFor fits Carry by least squares, and then Width as in split conformal prediction.
func correctionFor(trials []trial) (c correction) {
	type miss struct{ size, residual, std float64 }
	var misses []miss
	var along, squares float64
	for _, t := range trials {
		for row, e := range t.estimates {
			for v, truth := range t.hidden.Values[row] {
				if isObserved(truth) {
					misses = append(misses, miss{truth - e.mean[v], e.residual[v], e.std[v]})
					along, squares = along+(truth-e.mean[v])*e.residual[v], squares+square(e.residual[v])
				}
			}
		}
	}
	if len(misses) < minErrors {
		return c
	}
	if along > 0 {
		c.Carry = min(1, along/squares)
	}
	sizes := make([]float64, len(misses))
	for i, m := range misses {
		sizes[i] = math.Abs(m.size-c.Carry*m.residual) / m.std
	}
	slices.Sort(sizes)
	c.Width = sizes[min(len(sizes), int(math.Ceil(Coverage*float64(len(sizes)+1))))-1]
	if len(sizes) < manyErrors {
		c.Width = max(c.Width, normalWidth)
	}
	return c
}
