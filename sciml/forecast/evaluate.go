package forecast

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/odelab/odelab/sciml/series"
)

// Evaluation is a model's score on observations that were hidden from it.
type Evaluation struct {
	// Interpolation hides every third time in turn. Forecast hides the second half of each short series, and the
	// future of many points along a long one. Either is nil if the series are too short for it.
	Interpolation *Score `json:"interpolation"`
	Forecast      *Score `json:"forecast"`
	// SkippedRows were not scored, because the model was fitted on them and there were others to score.
	SkippedRows int `json:"skipped_rows,omitempty"`
	// FittedShare is the part of the scored rows that the model was fitted on. Above 0, the scores flatter it.
	FittedShare float64 `json:"fitted_share,omitempty"`
	// Warning says so in words.
	Warning string `json:"warning,omitempty"`
}

// Score measures one task. Variables that were constant in training are left out.
type Score struct {
	// RMSE is pooled over the variables, each in units of its standard deviation in the training data.
	RMSE float64 `json:"rmse"`
	// Baselines has the same measure for simple rules.
	Baselines map[Baseline]float64 `json:"baselines"`
	// Coverage is the share of the values that lie in their 90% interval.
	Coverage float64 `json:"coverage"`
	// Variables has the RMSE of each variable in its own units.
	Variables map[string]float64 `json:"variables"`
	// Count is the number of predictions scored.
	Count int `json:"count"`
}

// Evaluate hides observations from the model, and scores its predictions of them. It leaves out the series, and the
// beginnings of series, that the model was fitted on. If nothing else is left, it scores those and says so.
func (m *Model) Evaluate(ctx context.Context, set []series.Series) (Evaluation, error) {
	raw, scaled, err := m.d.prepare(set)
	if err != nil {
		return Evaluation{}, err
	}
	for _, from := range [][]int{m.d.Seen.leading(raw), make([]int, len(set))} {
		gaps, futures, err := m.trials(ctx, scaled, from)
		if err != nil {
			return Evaluation{}, err
		}
		e := Evaluation{Interpolation: m.d.score(gaps), Forecast: m.d.score(futures)}
		if e.isEmpty() {
			continue
		}
		for _, skipped := range from {
			e.SkippedRows += skipped
		}
		if e.FittedShare = m.d.Seen.share(raw, from); e.FittedShare >= 0.005 {
			e.Warning = fmt.Sprintf("%.0f%% of these rows are the model's training data, so the scores flatter it; "+
				"for a fair test, use data that it was not fitted on", 100*e.FittedShare)
		}
		return e, nil
	}
	return Evaluation{}, fmt.Errorf("%w: no series has two different times, so nothing can be hidden", ErrData)
}

func (e Evaluation) isEmpty() bool { return e.Interpolation == nil && e.Forecast == nil }

func (d *description) score(trials []trial) *Score {
	s := &Score{Baselines: map[Baseline]float64{}, Variables: map[string]float64{}}
	var missed [len(Baselines)]float64
	for v, sc := range d.Variables {
		squares, count := 0.0, 0
		for _, t := range trials {
			guess := Guesser(t.shown, v)
			for row, e := range t.estimates {
				truth := t.hidden.Values[row][v]
				if !isObserved(truth) {
					continue
				}
				mean, lower, upper := d.Calibration.interval(e, v)
				squares, count = squares+square(truth-mean), count+1
				if lower <= truth && truth <= upper {
					s.Coverage++
				}
				for i, x := range guess(t.hidden.Times[row]) {
					missed[i] += square(truth - x)
				}
			}
		}
		if count > 0 {
			s.Variables[d.Layout.Variables[v]] = sc.Std * math.Sqrt(squares/float64(count))
			s.RMSE, s.Count = s.RMSE+squares, s.Count+count
		}
	}
	if s.Count == 0 {
		return nil
	}
	s.RMSE, s.Coverage = math.Sqrt(s.RMSE/float64(s.Count)), s.Coverage/float64(s.Count)
	for i, name := range Baselines {
		s.Baselines[name] = math.Sqrt(missed[i] / float64(s.Count))
	}
	return s
}

// String lays the scores out as a table.
func (e Evaluation) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	scores, variables := []*Score{e.Interpolation, e.Forecast}, map[string]float64{}
	line := func(name string, cell func(*Score) string) {
		for _, s := range scores {
			if name += "\t"; s == nil {
				name += "-"
			} else {
				name += cell(s)
			}
		}
		fmt.Fprintln(w, name)
	}
	fmt.Fprintln(w, "\tinterpolation\tforecast")
	line("standardised RMSE: model", func(s *Score) string {
		maps.Copy(variables, s.Variables)
		return fmt.Sprintf("%.3f", s.RMSE)
	})
	for _, name := range Baselines {
		line("  "+strings.ReplaceAll(string(name), "_", " "), func(s *Score) string {
			return fmt.Sprintf("%.3f", s.Baselines[name])
		})
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		line(fmt.Sprintf("RMSE of %q", name), func(s *Score) string {
			if rmse, isScored := s.Variables[name]; isScored {
				return fmt.Sprintf("%.4g", rmse)
			}
			return "-"
		})
	}
	line("inside the 90% interval", func(s *Score) string { return fmt.Sprintf("%.1f%%", 100*s.Coverage) })
	line("values scored", func(s *Score) string { return fmt.Sprint(s.Count) })
	_ = w.Flush() // A strings.Builder never fails.
	if e.SkippedRows > 0 {
		fmt.Fprintf(&text, "The %d rows that the model was fitted on were not scored.\n", e.SkippedRows)
	}
	if e.Warning != "" {
		fmt.Fprintf(&text, "Warning: %s.\n", e.Warning)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
