package forecast

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/train"
)

const (
	heldShare = 0.2
	// More than this would slow validation, and not sharpen it.
	maxHeldSeries, maxHeldRows = 500, 5000
)

// split is scaled data, divided for fitting.
type split struct {
	training, validation []series.Series
	// from is the first held-out row of each validation series. Rows before it are context.
	from []int
}

// split holds out whole series if there are enough, and otherwise the end of each. Validation may stay empty.
func (w windows) split(set []series.Series, seed uint64) split {
	var lasting, others []series.Series
	for _, s := range set {
		if duration(s) > 0 {
			lasting = append(lasting, s)
		} else if !isEmpty(s.Values[0]) {
			others = append(others, s)
		}
	}
	var parts split
	if len(lasting) > fewSeries {
		parts.training, parts.validation = train.HoldOut(lasting, min(heldShare, maxHeldSeries/float64(len(lasting))), seed)
		for i, s := range parts.validation {
			if s.Len() > 2*maxHeldRows && !w.fitsOne(s) {
				parts.training = append(parts.training, s.Slice(0, s.Len()-maxHeldRows))
				parts.validation[i] = s.Slice(s.Len()-maxHeldRows, s.Len())
			}
		}
		parts.from = make([]int, len(parts.validation))
		lasting = nil
	}
	for _, s := range lasting {
		end := rowAfter(s, s.Times[s.Len()-1-min(int(heldShare*float64(s.Len())), maxHeldRows)])
		parts.training = append(parts.training, s.Slice(0, end))
		if end < s.Len() {
			start := w.near(s.Slice(0, end), s.Times[end]).start
			parts.validation, parts.from = append(parts.validation, s.Slice(start, s.Len())), append(parts.from, end-start)
		}
	}
	parts.training = append(parts.training, others...)
	return parts
}

// piece is a window of one series of a set.
type piece struct {
	series int
	rows
}

// pool lists the windows of set. Each starts the given part of a window's rows, and at least one, after the last.
func (w windows) pool(set []series.Series, stride float64) []piece {
	var pool []piece
	for i, s := range set {
		if w.fitsOne(s) {
			pool = append(pool, piece{i, rows{0, s.Len()}})
			continue
		}
		// The last windows run short, so that the end of a series is seen in every position that it can take.
		for start := 0; start < s.Len() && (start == 0 || lastTime(s)-s.Times[start] > w.Context); {
			end := rowAfter(s, s.Times[start]+1)
			pool = append(pool, piece{i, rows{start, end}})
			start += max(1, int(stride*float64(end-start)))
		}
	}
	return pool
}

// feed hands out a set's windows in a fixed random order, over and over. All are padded to one length, so that
// training compiles one graph however the series differ.
type feed struct {
	windows windows
	set     []series.Series
	pool    []piece
	length  int
	// variety, from 0 to 1, is how much [feed.vary] changes a window.
	variety float64
}

func (w windows) feed(set []series.Series, seed uint64) feed {
	// Where most series are whole, a long one must not outweigh them by being counted many times over.
	f, stride := feed{windows: w, set: set}, 1.0
	if w.Sliding {
		stride = 1.0 / 32
		var lasted float64
		for _, s := range set {
			lasted += duration(s)
		}
		f.variety = square(min(1, 3/lasted))
	}
	f.pool = w.pool(set, stride)
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(f.pool), func(i, j int) { f.pool[i], f.pool[j] = f.pool[j], f.pool[i] })
	lengths := make([]float64, len(f.pool))
	for i, p := range f.pool {
		lengths[i] = float64(p.end - p.start)
	}
	// Thinning the longest hundredth spares all others their padding.
	f.length = min(max(2, int(min(slices.Max(lengths), 1.5*quantile(lengths, 0.99)))), w.MaxRows)
	f.windows.MaxRows = f.length
	return f
}

// take returns count windows, from the given position on.
func (f feed) take(position, count int) []series.Series {
	taken := make([]series.Series, count)
	for i := range taken {
		p := f.pool[(position+i)%len(f.pool)]
		window, _ := f.windows.cut(f.set[p.series], p.rows)
		taken[i] = padded(window, f.length)
	}
	return taken
}

// vary changes each window's pace, and each variable's size and level, at random. From a record only a few windows
// long, a model would otherwise learn to recognise its place in it, and replay what came next.
func (f feed) vary(taken []series.Series, random *rand.Rand) []series.Series {
	if f.variety == 0 {
		return taken
	}
	draw := func(std float64) float64 { return f.variety * std * random.NormFloat64() }
	for i, s := range taken {
		pace := math.Exp(draw(0.1))
		for row := range s.Times {
			s.Times[row] *= pace
		}
		taken[i].Values = series.Rows(slices.Concat(s.Values...), s.Dim())
		for v := range s.Dim() {
			gain, shift := math.Exp(draw(0.25)), draw(0.25)
			if slices.Contains(f.windows.Drifting, v) {
				shift = 0 // It starts at zero in every window.
			}
			for _, row := range taken[i].Values {
				row[v] = gain*row[v] + shift
			}
		}
	}
	return taken
}
