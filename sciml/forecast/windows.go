package forecast

import (
	"math"
	"slices"
	"sort"

	"github.com/odelab/odelab/sciml/series"
)

// windows says how series are cut. Its methods take scaled series, in which a window lasts 1.
type windows struct {
	// Length is a window's duration on the data's clock.
	Length float64 `json:"length"`
	// Sliding is set if the model learned from windows that start anywhere, and not from whole series.
	Sliding bool `json:"sliding"`
	// Context is the part of a window that a forecast from the end of a long series looks back over.
	Context float64 `json:"context"`
	// MaxRows is the most rows that the encoder reads. A window with more is thinned.
	MaxRows int `json:"max_rows"`
	// Drifting lists the variables that the model follows as changes from their first value in each window.
	Drifting []int `json:"drifting"`
}

// rows is a range of a series' rows.
type rows struct{ start, end int }

func lastTime(s series.Series) float64 { return s.Times[s.Len()-1] }

func duration(s series.Series) float64 { return lastTime(s) - s.Times[0] }

// rowAfter returns the first row that is later than t.
func rowAfter(s series.Series, t float64) int {
	return sort.Search(s.Len(), func(row int) bool { return s.Times[row] > t })
}

// between returns the rows from one time to another, both included.
func between(s series.Series, from, to float64) rows {
	return rows{sort.SearchFloat64s(s.Times, from), rowAfter(s, to)}
}

// fitsOne reports whether a series is taken in one piece. Where series start at an event, such as a dose, a window
// without that start would be new to the model, so they may run somewhat over.
func (w windows) fitsOne(s series.Series) bool {
	return duration(s) <= 1 || !w.Sliding && duration(s) <= 1.5
}

// near returns the rows that a prediction at t is conditioned on. They do not depend on what else is asked for.
func (w windows) near(s series.Series, t float64) rows {
	first, last := s.Times[0], lastTime(s)
	switch {
	case w.fitsOne(s) && (t <= last || !w.Sliding):
		return rows{0, s.Len()}
	case t > last:
		return between(s, last-w.Context, last)
	}
	// Windows overlap by half, and each answers for its middle. In a long gap, the nearer side answers.
	row := max(0, rowAfter(s, t)-1)
	if behind := t - s.Times[row]; behind > 0.5 && s.Times[row+1]-t < behind {
		row++
	}
	from := max(first, min(first+math.Floor(2*(s.Times[row]-first))/2-0.25, last-1))
	return between(s, from, from+1)
}

// cut returns some rows as a series that starts at time 0 and has at most MaxRows rows, and the level that it took
// off each drifting variable.
func (w windows) cut(s series.Series, r rows) (window series.Series, levels []float64) {
	s = s.Slice(r.start, r.end)
	if s.Len() > w.MaxRows {
		s = thinned(s, w.MaxRows)
	}
	times := make([]float64, s.Len())
	for row, t := range s.Times {
		times[row] = t - s.Times[0]
	}
	if s.Times = times; w.Drifting != nil {
		s.Values, levels = series.Rows(slices.Concat(s.Values...), s.Dim()), make([]float64, len(w.Drifting))
	}
	for i, v := range w.Drifting {
		if first := slices.IndexFunc(s.Values, func(row []float64) bool { return isObserved(row[v]) }); first >= 0 {
			levels[i] = s.Values[first][v]
		}
		for _, row := range s.Values {
			row[v] -= levels[i]
		}
	}
	return s, levels
}

// drifting finds the variables that vary far more between sliding windows than within them, as those with a trend do.
// Their future lies at levels that training has never seen.
func (w windows) drifting(set []series.Series) (variables []int) {
	const mostWithin = 0.35 // of the variance, which is 1
	if !w.Sliding {
		return nil
	}
	pool := w.pool(set, 1)
	var values []float64
	for v := range set[0].Dim() {
		var within, count float64
		for _, p := range pool {
			if values = appendObserved(values[:0], set[p.series].Slice(p.start, p.end), v); len(values) > 1 {
				within, count = within+square(scaleOf(values).Std)*float64(len(values)), count+float64(len(values)-1)
			}
		}
		if within < mostWithin*count {
			variables = append(variables, v)
		}
	}
	return variables
}

// thinned keeps count rows, evenly spread from the first to the last. Each takes the values that it lacks from the
// rows dropped just after it, so that a rarely measured variable is not lost. Averaging would hide the noise.
func thinned(s series.Series, count int) series.Series {
	const lookAhead = 64
	thin := s
	thin.Times, thin.Values = make([]float64, count), make([][]float64, count)
	source := func(i int) int { return i * (s.Len() - 1) / (count - 1) }
	for i := range count {
		row := source(i)
		thin.Times[i], thin.Values[i] = s.Times[row], slices.Clone(s.Values[row])
		for variable := range thin.Values[i] {
			end := min(source(i+1), row+lookAhead, s.Len())
			for next := row + 1; next < end && !isObserved(thin.Values[i][variable]); next++ {
				thin.Values[i][variable] = s.Values[next][variable]
			}
		}
	}
	return thin
}

// padded returns the series with empty rows added at its last time, up to the given length.
func padded(s series.Series, length int) series.Series {
	extra, empty := length-s.Len(), slices.Repeat([]float64{math.NaN()}, s.Dim())
	s.Times = slices.Concat(s.Times, slices.Repeat([]float64{lastTime(s)}, extra))
	s.Values = slices.Concat(s.Values, slices.Repeat([][]float64{empty}, extra))
	return s
}
