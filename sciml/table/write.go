package table

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/gomlx/compute/support/xslices"

	"github.com/odelab/odelab/sciml/series"
)

// Prediction is a model's answer for one series. Mean, Lower and Upper are [time][variable].
type Prediction struct {
	ID                 string
	Times              []float64
	Mean, Lower, Upper [][]float64
}

// WritePredictions writes the columns id,time,variable,mean,lower,upper, with the layout's variables and clock.
//
// Like the other writers it puts an apostrophe before an id or name that a spreadsheet would run as a formula or turn
// into something else. [Read] takes the apostrophe off.
func WritePredictions(w io.Writer, layout Layout, predictions []Prediction) error {
	dateOnly := true
	for _, p := range predictions {
		for _, rows := range [][][]float64{p.Mean, p.Lower, p.Upper} {
			if err := checkShape(rows, len(p.Times), len(layout.Variables)); err != nil {
				return fmt.Errorf("prediction for %s: %w", quote(p.ID), err)
			}
		}
		dateOnly = dateOnly && layout.Clock.areWholeDays(p.Times)
	}
	variables := xslices.Map(layout.Variables, guard)
	return writeCSV(w, []string{"id", "time", "variable", "mean", "lower", "upper"}, func(emit func(...string)) {
		for _, p := range predictions {
			id := guard(p.ID)
			for i, t := range p.Times {
				time := layout.Clock.format(t, dateOnly)
				for v, name := range variables {
					emit(id, time, name, formatNumber(p.Mean[i][v]),
						formatNumber(p.Lower[i][v]), formatNumber(p.Upper[i][v]))
				}
			}
		}
	})
}

// WritePerSeries writes a row for each id, with a column for each name. Values is [id][name].
func WritePerSeries(w io.Writer, ids, names []string, values [][]float64) error {
	if err := checkShape(values, len(ids), len(names)); err != nil {
		return err
	}
	return writeCSV(w, append([]string{"id"}, names...), func(emit func(...string)) {
		for i, id := range ids {
			emit(appendNumbers([]string{guard(id)}, values[i])...)
		}
	})
}

// WriteSeries writes a wide table: the id, the time, the layout's variables and its covariates.
func WriteSeries(w io.Writer, layout Layout, set []series.Series) error {
	dateOnly := true
	for _, s := range set {
		err := cmp.Or(checkShape(s.Values, s.Len(), len(layout.Variables)),
			checkShape([][]float64{s.Covariates}, 1, len(layout.Covariates)))
		if err != nil {
			return fmt.Errorf("series %s: %w", quote(s.ID), err)
		}
		dateOnly = dateOnly && layout.Clock.areWholeDays(s.Times)
	}
	keys := []string{cmp.Or(layout.ID, "id"), cmp.Or(layout.Time, "time")}
	return writeCSV(w, slices.Concat(keys, layout.Variables, layout.Covariates), func(emit func(...string)) {
		var record []string
		for _, s := range set {
			id := guard(s.ID)
			for i, t := range s.Times {
				record = append(record[:0], id, layout.Clock.format(t, dateOnly))
				record = appendNumbers(appendNumbers(record, s.Values[i]), s.Covariates)
				emit(record...)
			}
		}
	})
}

func writeCSV(w io.Writer, names []string, rows func(emit func(record ...string))) error {
	writer := csv.NewWriter(w)
	emit := func(record ...string) { _ = writer.Write(record) } // the writer keeps its first error
	emit(xslices.Map(names, guard)...)
	rows(emit)
	writer.Flush()
	return writer.Error()
}

func checkShape(rows [][]float64, length, width int) error {
	if len(rows) != length || slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != width }) {
		return fmt.Errorf("the values are not %d rows of %d numbers", length, width)
	}
	return nil
}

func (c Clock) areWholeDays(times []float64) bool {
	return !slices.ContainsFunc(times, func(t float64) bool { return !c.isWholeDay(t) })
}

func appendNumbers(record []string, numbers []float64) []string {
	for _, x := range numbers {
		record = append(record, formatNumber(x))
	}
	return record
}

// formatNumber loses no digits, writes timestamps without an exponent, and leaves NaN empty.
func formatNumber(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case size >= 1e-4 && size < 1e21:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
