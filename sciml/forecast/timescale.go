package forecast

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/odelab/odelab/sciml/series"
)

const (
	// fewSeries is the most series that are too few to learn from whole, or to hold any out.
	fewSeries = 4
	// swingsPerWindow makes a window about three cycles long, if the data have cycles.
	swingsPerWindow = 12
	// A sliding window typically covers between these numbers of rows, if the series are long enough.
	minWindowRows, maxWindowRows = 24, 1024
)

// chooseWindows finds the window for unscaled series, unless its length is given. It decides by counts of rows and
// by values, never by the size of a time, so the unit of time has no say. It also returns how many swings a typical
// window holds.
func chooseWindows(set []series.Series, scales []scale, length float64) (w windows, swings float64, err error) {
	set = slices.DeleteFunc(slices.Clone(set), func(s series.Series) bool { return duration(s) == 0 })
	if len(set) == 0 {
		return w, 0, fmt.Errorf("%w: no series has observations at two different times, so there is no change to "+
			"learn; check the id and time columns", ErrData)
	}
	var counts, durations []float64
	for _, s := range set {
		counts, durations = append(counts, float64(s.Len())), append(durations, duration(s))
	}
	typical, swing := quantile(counts, 0.5), swingRows(set, scales)
	wanted := min(max(swingsPerWindow*swing, minWindowRows), maxWindowRows)
	if len(set) <= fewSeries {
		wanted = min(wanted, max(typical/3, minWindowRows/2))
	}
	w = windows{Length: length, Sliding: typical > 1.5*wanted, Context: 0.4, MaxRows: 48}
	switch {
	case length > 0:
		w.Sliding = quantile(durations, 0.5) > 1.5*length
		wanted = typical * min(1, snap(length/quantile(durations, 0.5)))
	case w.Sliding:
		w.Length = cmp.Or(typicalDuration(set, int(wanted)), quantile(durations, 0.5))
	default:
		// The longest series that is not out of all proportion. No real ratio is e, so rounding never decides.
		limit := math.E * quantile(durations, 0.8)
		w.Length = slices.Max(slices.DeleteFunc(durations, func(d float64) bool { return d > limit }))
		wanted = typical
	}
	if !isFinite(w.Length) {
		return w, 0, fmt.Errorf("%w: the times are too far apart for 64-bit numbers; use a larger unit", ErrData)
	}
	return w, wanted / swing, nil
}

// quantile sorts values, and returns the one that the given share of the others is below.
func quantile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}

// typicalDuration is the median time that count gaps between rows take, where they take any.
func typicalDuration(set []series.Series, count int) float64 {
	var durations []float64
	for _, s := range set {
		for row := count; row < s.Len(); row++ {
			if d := s.Times[row] - s.Times[row-count]; d > 0 {
				durations = append(durations, d)
			}
		}
	}
	if durations == nil {
		return 0
	}
	return quantile(durations, 0.5)
}

// swingRows is the number of rows over which a typical variable forgets its value: a quarter of its cycle, if it has
// one.
func swingRows(set []series.Series, scales []scale) float64 {
	const sampleRows = 200_000
	var swings []float64
	for variable, sc := range scales {
		if sc.Std == 0 {
			continue
		}
		var columns [][]float64
		var rowCount, observed int
		for _, s := range set {
			s = s.Slice(0, min(s.Len(), sampleRows))
			column := appendObserved(nil, s, variable)
			for i, x := range column {
				column[i] = snap((x - sc.Mean) / sc.Std)
			}
			if len(column) > 1 {
				columns, rowCount, observed = append(columns, column), rowCount+s.Len(), observed+len(column)
			}
			if rowCount >= sampleRows {
				break
			}
		}
		if observed > 0 {
			swings = append(swings, swingLag(columns)*float64(rowCount)/float64(observed))
		}
	}
	if swings == nil {
		return maxWindowRows
	}
	return quantile(swings, 0.5)
}

// swingLag follows the mean squared change over growing lags. It stops where that reaches the level of unrelated
// values; or, for a cycle on top of a trend, where it falls again, which it does after half a cycle.
func swingLag(columns [][]float64) float64 {
	var unrelated, count float64
	for _, column := range columns {
		unrelated += 2 * square(scaleOf(column).Std) * float64(len(column))
		count += float64(len(column))
	}
	unrelated /= count
	var peak, peakLag float64
	for lag := 1; ; lag += 1 + lag/8 {
		var change, pairs float64
		for _, column := range columns {
			for i := lag; i < len(column); i++ {
				change, pairs = change+square(column[i]-column[i-lag]), pairs+1
			}
		}
		switch change /= max(1, pairs); {
		case pairs == 0 || change >= unrelated:
			if change > peak {
				return max(1, peakLag+(float64(lag)-peakLag)*(unrelated-peak)/(change-peak))
			}
			return float64(lag)
		case change < 0.8*peak:
			return peakLag / 2
		case change > peak:
			peak, peakLag = change, float64(lag)
		}
	}
}
