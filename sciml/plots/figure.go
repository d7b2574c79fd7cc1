package plots

import (
	"errors"
	"fmt"
	"slices"
)

// Figure is one pair of axes and the marks on them. Its methods copy their arguments, and return the figure so that
// calls can be chained.
type Figure struct {
	title, xLabel, yLabel string
	marks                 []*mark
	categories            []string // The names under the bars.
	logX, logY, equal     bool
	err                   error
}

type kind int

const (
	line kind = iota
	points
	band
	bars
	scatter
	vertical
)

type mark struct {
	kind     kind
	label    string
	x, y     []float64
	z        []float64 // A band's upper edge, or the values that colour a scatter.
	stroke   Stroke
	color    Color
	hasColor bool
}

// New returns an empty figure.
func New(title, xLabel, yLabel string) *Figure {
	return &Figure{title: title, xLabel: xLabel, yLabel: yLabel}
}

// Line joins the points (x[i], y[i]) in order. For sample paths, call it for each path with one label and [Faint].
func (f *Figure) Line(label string, x, y []float64, options ...Option) *Figure {
	return f.add(mark{kind: line, label: label, x: x, y: y}, options)
}

// Points puts a dot at each (x[i], y[i]).
func (f *Figure) Points(label string, x, y []float64, options ...Option) *Figure {
	return f.add(mark{kind: points, label: label, x: x, y: y}, options)
}

// Band shades the area between two curves, behind the other marks.
func (f *Figure) Band(label string, x, low, high []float64, options ...Option) *Figure {
	return f.add(mark{kind: band, label: label, x: x, y: low, z: high}, options)
}

// Bars draws one bar for each name. The bars of further calls, which must give the same names, stand beside them.
func (f *Figure) Bars(label string, names []string, heights []float64, options ...Option) *Figure {
	if len(names) != len(heights) {
		return f.fail("bars %q have %d names and %d heights", label, len(names), len(heights))
	}
	if f.categories != nil && !slices.Equal(names, f.categories) {
		return f.fail("bars %q have other names than the bars before them", label)
	}
	f.categories = slices.Clone(names)
	return f.add(mark{kind: bars, label: label, y: heights}, options)
}

// Scatter puts a dot at each (x[i], y[i]), coloured by values[i]. The label goes on the figure's one colour bar.
func (f *Figure) Scatter(label string, x, y, values []float64) *Figure {
	return f.add(mark{kind: scatter, label: label, x: x, y: y, z: values}, []Option{Grey})
}

// VLine marks x with a vertical line, by default dashed and grey.
func (f *Figure) VLine(label string, x float64, options ...Option) *Figure {
	m := mark{kind: vertical, label: label, x: []float64{x}, y: []float64{1}}
	return f.add(m, append([]Option{Grey, Dashed}, options...))
}

// LogX makes the horizontal axis logarithmic.
func (f *Figure) LogX() *Figure {
	f.logX = true
	return f
}

// LogY makes the vertical axis logarithmic.
func (f *Figure) LogY() *Figure {
	f.logY = true
	return f
}

// EqualAspect gives a unit the same length on both axes, so that a circle looks round.
func (f *Figure) EqualAspect() *Figure {
	f.equal = true
	return f
}

// PNG draws the figure.
func (f *Figure) PNG() ([]byte, error) { return render(figureWidth, figureHeight, f.draw) }

// Save writes the figure to a PNG file, atomically.
func (f *Figure) Save(path string) error { return save(f, path) }

func (f *Figure) add(m mark, options []Option) *Figure {
	if m.x == nil {
		for i := range m.y {
			m.x = append(m.x, float64(i))
		}
	}
	if len(m.y) != len(m.x) {
		return f.fail("%q has %d x values and %d y values", m.label, len(m.x), len(m.y))
	}
	if (m.kind == band || m.kind == scatter) && len(m.z) != len(m.x) {
		return f.fail("%q has %d x values and %d in its last slice", m.label, len(m.x), len(m.z))
	}
	m.x, m.y, m.z = slices.Clone(m.x), slices.Clone(m.y), slices.Clone(m.z)
	for _, option := range options {
		option.apply(&m)
	}
	if !m.hasColor {
		m.color = f.colorFor(m.label)
	}
	f.marks = append(f.marks, &m)
	return f
}

// colorFor returns the colour that the label already has, or else the least used one of the palette.
func (f *Figure) colorFor(label string) Color {
	uses := map[Color]int{}
	for _, m := range f.marks {
		if label != "" && m.label == label {
			return m.color
		}
		uses[m.color]++
	}
	return slices.MinFunc(cycle, func(a, b Color) int { return uses[a] - uses[b] })
}

func (f *Figure) fail(format string, args ...any) *Figure {
	f.err = errors.Join(f.err, fmt.Errorf("figure %q: %s", f.title, fmt.Sprintf(format, args...)))
	return f
}
