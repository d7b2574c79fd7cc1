package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/table"
)

const (
	// Reach is how many windows from a series' nearest observation a prediction may be.
	Reach = 20
	// MaxPredictions limits series × times × variables in one call.
	MaxPredictions = 20_000_000
	// maxQueries bounds the times of one solve, and with that its memory.
	maxQueries = 256
)

// Predict returns each series' expected values, and the interval that holds 90% of new observations, at the given
// times. These are on the data's clock, in any order: one row for all series, or one for each. A prediction depends on
// neither the other series nor the other times.
func (m *Model) Predict(ctx context.Context, set []series.Series, times ...[]float64) ([]table.Prediction, error) {
	raw, scaled, err := m.d.prepare(set)
	if err != nil {
		return nil, err
	}
	if len(times) == 1 {
		times = slices.Repeat(times, len(set))
	}
	queries, err := m.d.scaledQueries(raw, times)
	if err != nil {
		return nil, err
	}
	estimates, err := m.estimate(ctx, scaled, queries)
	if err != nil {
		return nil, err
	}
	predictions := make([]table.Prediction, len(set))
	for i, s := range set {
		blank := func() [][]float64 { return series.Rows(make([]float64, len(times[i])*s.Dim()), s.Dim()) }
		p := table.Prediction{ID: s.ID, Times: times[i], Mean: blank(), Lower: blank(), Upper: blank()}
		for row, e := range estimates[i] {
			for v, sc := range m.d.Variables {
				mean, lower, upper := m.d.Calibration.interval(e, v)
				undo := func(x float64) float64 {
					if x == e.floors[v] {
						return 0 // Exactly, which rounding would miss.
					}
					return sc.undo(x)
				}
				p.Mean[row][v], p.Lower[row][v], p.Upper[row][v] = undo(mean), undo(lower), undo(upper)
				if !isFinite(p.Lower[row][v]) || !isFinite(p.Upper[row][v]) {
					return nil, fmt.Errorf("%w: series %q: the prediction of %q is too large for 64-bit numbers",
						ErrData, s.ID, m.d.Layout.Variables[v])
				}
			}
		}
		predictions[i], estimates[i] = p, nil
	}
	return predictions, nil
}

// Ahead returns, for [Model.Predict], the times that lie the given spans after each series' last observation.
func Ahead(set []series.Series, spans []float64) ([][]float64, error) {
	if err := series.Validate(set); err != nil {
		return nil, err
	}
	if err := checkSize(len(set) * len(spans) * set[0].Dim()); err != nil {
		return nil, err
	}
	times := make([][]float64, len(set))
	for i, s := range withoutEmptyRows(set) {
		for _, span := range spans {
			times[i] = append(times[i], table.AddSpan(lastTime(s), span))
		}
	}
	return times, nil
}

func checkSize(values int) error {
	if values > MaxPredictions {
		return fmt.Errorf("%w: series × times × variables is %d, over the limit of %d; ask for fewer at once",
			table.ErrTooLarge, values, MaxPredictions)
	}
	return nil
}

// reaches reports whether t is within [Reach] of one of the series' times.
func (d *description) reaches(s series.Series, t float64) bool {
	next := rowAfter(s, t)
	distance := min(math.Abs(t-s.Times[max(0, next-1)]), math.Abs(t-s.Times[min(next, s.Len()-1)]))
	return snap(distance/d.Windows.Length) <= Reach
}

func (d *description) scaledQueries(set []series.Series, times [][]float64) ([][]float64, error) {
	if len(times) != len(set) {
		return nil, fmt.Errorf("there are %d series but %d rows of times", len(set), len(times))
	}
	count := 0
	for _, row := range times {
		count += len(row)
	}
	if err := checkSize(count * len(d.Variables)); err != nil {
		return nil, err
	}
	queries, clock := make([][]float64, len(set)), d.Layout.Clock
	for i, s := range set {
		queries[i] = make([]float64, len(times[i]))
		for j, t := range times[i] {
			if !d.reaches(s, t) {
				return nil, fmt.Errorf("%w: series %q runs from %s to %s, and %s is more than %d windows of %s from "+
					"any of its observations; --at is on the file's own clock, and --ahead counts from a series' end",
					ErrTooFar, s.ID, clock.Format(s.Times[0]), clock.Format(lastTime(s)), clock.Format(t),
					Reach, clock.FormatSpan(d.Windows.Length))
			}
			queries[i][j] = d.scaledTime(s, t)
		}
	}
	return queries, nil
}

// estimate is the latent ODE's prediction at one time, standardised and not yet calibrated.
type estimate struct {
	mean, std []float64
	// residual is the path's miss at the nearby observations, carried over to this time.
	residual []float64
	// floors are the least values that the variables can take.
	floors []float64
	// outside is the distance to the window's observations, and 0 between them.
	outside float64
	// doubt rises from 0 to 1 as the time leaves the stretch that training covers.
	doubt float64
}

// estimate answers each query of each scaled series from the window near it.
func (m *Model) estimate(ctx context.Context, set []series.Series, queries [][]float64) ([][]estimate, error) {
	var (
		pieces    []series.Series
		levels    [][]float64
		times     [][]float64
		targets   [][]*estimate
		estimates = make([][]estimate, len(set))
	)
	for i, s := range set {
		estimates[i] = make([]estimate, len(queries[i]))
		open := map[rows]int{} // the piece that takes a window's next query
		for j, t := range queries[i] {
			r := m.d.Windows.near(s, t)
			at, isOpen := open[r]
			if !isOpen || len(times[at]) == maxQueries {
				piece, level := m.d.Windows.cut(s, r)
				at, open[r] = len(pieces), len(pieces)
				pieces, levels = append(pieces, piece), append(levels, level)
				times, targets = append(times, nil), append(targets, nil)
			}
			times[at] = append(times[at], min(max(t-s.Times[r.start], -Reach), Reach+2))
			targets[at] = append(targets[at], &estimates[i][j])
		}
	}
	if pieces == nil {
		return estimates, nil
	}
	for i, piece := range pieces {
		// The solve ends on whole steps: a last step that was cut short would make each answer depend on the others.
		times[i] = append(times[i], piece.Times...)
		step := m.d.Architecture.StepSize
		times[i] = append(times[i], step*math.Floor(slices.Min(times[i])/step), step*math.Ceil(slices.Max(times[i])/step))
	}
	predictions, err := m.predictor.Predict(ctx, pieces, times, latent.Sampling{Draws: m.d.Architecture.Draws})
	if err != nil {
		return nil, err
	}
	for i, p := range predictions {
		piece, asked := pieces[i], p.Times[:len(targets[i])]
		residuals, floors := m.d.Windows.carriedResiduals(piece, p.Mean[len(asked):], asked), m.d.floors(piece)
		for j, t := range asked {
			for k, v := range m.d.Windows.Drifting {
				p.Mean[j][v] += levels[i][k]
			}
			outside := max(0, -t, t-lastTime(piece))
			*targets[i][j] = estimate{p.Mean[j], p.Std[j], residuals[j], floors, outside, doubt(piece, t)}
		}
	}
	return estimates, nil
}
