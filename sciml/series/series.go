// Package series holds the one type for time series, and packs series into the padded batches that graphs take.
//
// A [Series] has its own times, and NaN wherever a variable was not observed. [Plan] sorts series into batches of few
// shapes, and an [Exec] runs a graph function on them, which sees each as a [Batch].
package series

import (
	"errors"
	"fmt"
	"math"

	"github.com/gomlx/compute/support/xslices"
)

// Series is one multivariate time series.
type Series struct {
	ID string
	// Times do not decrease. They need not be evenly spaced, nor the same as another series'.
	Times []float64
	// Values is [time][variable]. NaN marks a value that was not observed.
	Values [][]float64
	// Covariates are constant along the series, such as a dose. They condition a model and are not predicted.
	Covariates []float64
	// Labels are what is known of the whole series and hidden from a model: an outcome, or true parameters.
	Labels []float64
}

// ErrInvalid is wrapped by every error that [Validate] returns.
var ErrInvalid = errors.New("invalid series")

// Len is the number of times.
func (s Series) Len() int { return len(s.Times) }

// Dim is the number of variables.
func (s Series) Dim() int {
	if len(s.Values) == 0 {
		return 0
	}
	return len(s.Values[0])
}

// Slice returns the rows from start up to end. It shares memory with s.
func (s Series) Slice(start, end int) Series {
	s.Times, s.Values = s.Times[start:end:end], s.Values[start:end:end]
	return s
}

// Filter returns the rows for which keep is true. It shares each row's values with s.
func (s Series) Filter(keep func(row int) bool) Series {
	kept := s
	kept.Times, kept.Values = nil, nil
	for row, t := range s.Times {
		if keep(row) {
			kept.Times, kept.Values = append(kept.Times, t), append(kept.Values, s.Values[row])
		}
	}
	return kept
}

// Column returns one variable's values, NaN included.
func (s Series) Column(variable int) []float64 {
	column := make([]float64, len(s.Values))
	for row, values := range s.Values {
		column[row] = values[variable]
	}
	return column
}

// IDs returns the id of each series.
func IDs(set []Series) []string {
	return xslices.Map(set, func(s Series) string { return s.ID })
}

// Times returns the times of each series, which it does not copy.
func Times(set []Series) [][]float64 {
	return xslices.Map(set, func(s Series) []float64 { return s.Times })
}

// Rows cuts flat, in row-major order, into rows of dim values that share its memory.
func Rows(flat []float64, dim int) [][]float64 {
	rows := make([][]float64, len(flat)/dim)
	for i := range rows {
		rows[i] = flat[i*dim : (i+1)*dim : (i+1)*dim]
	}
	return rows
}

// Validate checks that set is not empty, that each series is well formed, and that all have the same variables.
func Validate(set []Series) error {
	if len(set) == 0 {
		return fmt.Errorf("%w: there are no series", ErrInvalid)
	}
	for i, s := range set {
		if err := s.validate(set[0]); err != nil {
			return fmt.Errorf("%w: series %d (id %q): %w", ErrInvalid, i, s.ID, err)
		}
	}
	return nil
}

func (s Series) validate(first Series) error {
	switch {
	case s.Len() == 0:
		return errors.New("it has no times")
	case len(s.Values) != s.Len():
		return fmt.Errorf("it has %d times but %d rows of values", s.Len(), len(s.Values))
	case s.Dim() == 0:
		return errors.New("it has no variables")
	case len(s.Covariates) != len(first.Covariates):
		return fmt.Errorf("it has %d covariates, and the first series has %d", len(s.Covariates), len(first.Covariates))
	case len(s.Labels) != len(first.Labels):
		return fmt.Errorf("it has %d labels, and the first series has %d", len(s.Labels), len(first.Labels))
	}
	for i, c := range s.Covariates {
		if !isFinite(c) {
			return fmt.Errorf("covariate %d is %g", i, c)
		}
	}
	for row, t := range s.Times {
		switch {
		case !isFinite(t):
			return fmt.Errorf("time %d is %g", row, t)
		case row > 0 && t < s.Times[row-1]:
			return fmt.Errorf("time %d (%g) is before time %d (%g); sort the rows", row, t, row-1, s.Times[row-1])
		case len(s.Values[row]) != first.Dim():
			return fmt.Errorf("row %d has %d values, not %d", row, len(s.Values[row]), first.Dim())
		}
		for variable, v := range s.Values[row] {
			if math.IsInf(v, 0) {
				return fmt.Errorf("row %d, variable %d is infinite; mark a missing value with NaN", row, variable)
			}
		}
	}
	return nil
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
