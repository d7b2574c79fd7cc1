package ode

import (
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
)

// clock maps a problem's times to offsets: float64 distances from the start, which grow whichever way time runs.
// The solver works on offsets alone, so neither a large origin nor a tiny span costs it precision.
type clock struct {
	start, times *Node // the caller's, differentiable: [groups, 1] and [groups, time]
	offsets      *Node // [groups, time]
	// The rest are [groups, 1].
	origin, direction, span *Node
	bounds                  window
	badIndex                *Node // of the first time that is out of order or not finite, or -1
	stops                   *stops
}

// window is a range of times, to which the time that the field sees is held.
type window struct{ low, high *Node }

func (p *problem) newClock(start, times *Node) clock {
	c := clock{start: start, times: times, origin: StopGradient(start), stops: newStops(p.Options, p.timeDType)}
	times = StopGradient(times)
	end, one := lastColumn(times), OnesLike(c.origin)
	c.direction = Where(LessThan(end, c.origin), Neg(one), one)
	c.offsets = Mul(Sub(times, c.origin), c.direction)
	c.span = lastColumn(c.offsets)
	c.bounds = window{Min(c.origin, end), Max(c.origin, end)}

	previous := Slice(withLeadingZero(c.offsets), AxisRange(), AxisRangeFromStart(-1))
	isGood := And(IsFinite(c.offsets), GreaterOrEqual(c.offsets, previous))
	count := times.Shape().Dim(1)
	first := ReduceAndKeep(Where(isGood, int32Of(times, count), columnIndex(times)), ReduceMin, 1)
	c.badIndex = Where(LessThan(first, int32Of(times, count)), first, int32Of(times, -1))
	return c
}

// timeAt returns the time at an offset, held within w against rounding.
func (c *clock) timeAt(offset *Node, w window) *Node {
	return Min(Max(Add(c.origin, Mul(c.direction, offset)), w.low), w.high)
}

func (c *clock) isForward() *Node { return IsPositive(c.direction) }

// stops cut the time axis into intervals that no step crosses. A nil *stops has one interval.
type stops struct {
	// Each row is one interval: its two ends, then the window of times that the field sees in it.
	intervals [][]float64
	hasJumps  bool
}

func newStops(o Options, timeDType dtypes.DType) *stops {
	if len(o.StepTimes)+len(o.JumpTimes) == 0 {
		return nil
	}
	round, next := func(t float64) float64 { return t }, math.Nextafter
	if timeDType == dtypes.Float32 {
		round = func(t float64) float64 { return float64(float32(t)) }
		next = func(t, to float64) float64 { return float64(math.Nextafter32(float32(t), float32(to))) }
	}
	ends, isJump := []float64{math.Inf(-1), math.Inf(1)}, map[float64]bool{}
	for i, t := range slices.Concat(o.StepTimes, o.JumpTimes) {
		ends, isJump[round(t)] = append(ends, round(t)), i >= len(o.StepTimes)
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	inside := func(end, other float64) float64 {
		if isJump[end] {
			return next(end, other)
		}
		return end
	}
	s := &stops{hasJumps: len(o.JumpTimes) > 0}
	for i := range len(ends) - 1 {
		low, high := ends[i], ends[i+1]
		s.intervals = append(s.intervals, []float64{low, high, inside(low, high), inside(high, low)})
	}
	return s
}

// interval is the stretch between two stops, as offsets.
type interval struct {
	begin, end *Node
	window     window
}

// intervalAt returns the interval with the given index, Int32 [groups, 1], cut to the span.
func (c *clock) intervalAt(index *Node) interval {
	if c.stops == nil {
		return interval{ZerosLike(c.span), c.span, c.bounds}
	}
	row := Split(Gather(Const(index.Graph(), c.stops.intervals), index), 1, 4)
	low, high := Mul(Sub(row[0], c.origin), c.direction), Mul(Sub(row[1], c.origin), c.direction)
	return interval{
		begin:  MaxScalar(Min(low, high), 0),
		end:    Min(Max(low, high), c.span),
		window: window{Max(row[2], c.bounds.low), Min(row[3], c.bounds.high)},
	}
}

// indexAt returns the index of the interval that continues from an offset, or nil if there are no stops.
func (c *clock) indexAt(offset *Node) *Node {
	if c.stops == nil {
		return nil
	}
	table := Const(offset.Graph(), c.stops.intervals)
	stopTimes := Transpose(Slice(table, AxisRangeToEnd(1), AxisElem(0)), 0, 1)
	passed := countTrue(LessOrEqual(Mul(Sub(stopTimes, c.origin), c.direction), offset))
	return Where(c.isForward(), passed, Sub(int32Of(offset, len(c.stops.intervals)-1), passed))
}

// windowAt returns the window of the interval that continues from an offset.
func (c *clock) windowAt(offset *Node) window { return c.intervalAt(c.indexAt(offset)).window }
