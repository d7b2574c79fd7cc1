package plots

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// maxMagnitude bounds what is drawn: beyond it, the arithmetic that places ticks overflows.
const maxMagnitude = 1e100

// span is the range of the values on one axis.
type span struct {
	min, max float64
	log      bool
}

func emptySpan(log bool) span { return span{min: math.Inf(1), max: math.Inf(-1), log: log} }

// shows reports whether v has a place on the axis. It is false for NaN.
func (s *span) shows(v float64) bool {
	return math.Abs(v) <= maxMagnitude && (!s.log || v >= 1/maxMagnitude)
}

func (s *span) include(v float64) {
	if s.shows(v) {
		s.min, s.max = min(s.min, v), max(s.max, v)
	}
}

// padded widens the range by a fraction on each side, and gives an empty or constant one some width.
func (s *span) padded(fraction float64) (low, high float64) {
	low, high = s.min, s.max
	if low > high {
		low, high = 1, 1
	}
	if s.log {
		low, high = math.Log(low), math.Log(high)
	}
	margin := fraction * (high - low)
	if size := max(math.Abs(low), math.Abs(high)); high-low <= 1e-9*size+1/maxMagnitude {
		margin = max(0.5, 0.05*size)
	}
	if s.log {
		return math.Exp(low - margin), math.Exp(high + margin)
	}
	return low - margin, high + margin
}

func (s *span) configure(axis *plot.Axis) {
	axis.Min, axis.Max = s.padded(0.04)
	axis.Tick.Marker = plot.TickerFunc(linearTicks)
	if s.log {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
	}
}

// linearTicks labels the multiples of 1, 2 or 5 times a power of ten: between three and eight of them.
func linearTicks(low, high float64) (ticks []plot.Tick) {
	least := (high - low) / 8
	step := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= least {
			step *= factor
			break
		}
	}
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, tickAt(i*step))
	}
	return ticks
}

// logTicks labels powers of ten, and more than those where the range holds few of them.
func logTicks(low, high float64) (ticks []plot.Tick) {
	decades := math.Log10(high / low)
	if decades < 1 {
		return linearTicks(low, high)
	}
	factors := []float64{1}
	if decades < 3 {
		factors = []float64{1, 2, 5}
	}
	for power := int(math.Floor(math.Log10(low))); math.Pow10(power) <= high; power += int(decades/8) + 1 {
		for _, factor := range factors {
			if v := factor * math.Pow10(power); low <= v && v <= high {
				ticks = append(ticks, tickAt(v))
			}
		}
	}
	return ticks
}

func tickAt(v float64) plot.Tick {
	if v == 0 {
		return plot.Tick{Label: "0"} // Never "-0".
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 12, 64), 64) // Drops the noise of 3 * 0.1.
	return plot.Tick{Value: v, Label: strconv.FormatFloat(rounded, 'g', -1, 64)}
}
