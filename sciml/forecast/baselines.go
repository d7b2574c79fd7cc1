package forecast

import "github.com/odelab/odelab/sciml/series"

// Baseline names a simple rule that a model should beat. Each sees what the model sees, and falls back on [Mean] for
// a variable of which that holds nothing.
type Baseline string

// The baselines.
const (
	Mean       Baseline = "mean"        // the variable's mean in the training data
	SeriesMean Baseline = "series_mean" // the mean of the series' visible values
	LastValue  Baseline = "last_value"  // the latest visible value
	Linear     Baseline = "linear"      // the line between the visible values on each side; past the end, the last
)

// Baselines lists them in the order of a [Guesser]'s answers.
var Baselines = [...]Baseline{Mean, SeriesMean, LastValue, Linear}

// Guesser returns a function that gives each baseline's guess for one standardised variable at a time.
func Guesser(shown series.Series, variable int) func(t float64) [len(Baselines)]float64 {
	known := shown.Filter(func(row int) bool { return isObserved(shown.Values[row][variable]) })
	values, mean := known.Column(variable), 0.0
	for _, x := range values {
		mean += x / float64(len(values))
	}
	return func(t float64) [len(Baselines)]float64 {
		if len(values) == 0 {
			return [len(Baselines)]float64{}
		}
		last, line := lastAndLine(known, values, t)
		return [...]float64{0, mean, last, line}
	}
}

// lastAndLine returns the latest of the values, which stand at the times of known, and their linear interpolation.
func lastAndLine(known series.Series, values []float64, t float64) (last, line float64) {
	next := rowAfter(known, t)
	last = values[max(0, next-1)]
	if next == 0 || next == len(values) {
		return last, last
	}
	return last, last + (values[next]-last)*(t-known.Times[next-1])/(known.Times[next]-known.Times[next-1])
}
