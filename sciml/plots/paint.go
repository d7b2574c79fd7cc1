package plots

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// painter is the plot.Plotter of all the marks of a figure.
type painter struct {
	marks  []*mark
	bars   []*mark
	x, y   span
	values span // Of the scatters.
	colors palette.ColorMap
}

func newPainter(f *Figure) *painter {
	p := &painter{marks: f.marks, x: emptySpan(f.logX), y: emptySpan(f.logY), values: emptySpan(false)}
	for _, m := range f.marks {
		for _, run := range p.runs(m) {
			for _, i := range run {
				p.include(m, i)
			}
		}
		if m.kind == bars {
			p.bars = append(p.bars, m)
			p.x.include(-0.5)
			p.x.include(float64(len(m.x)) - 0.5)
		}
	}
	// Lightness rises steadily from violet to yellow, so that the order survives colour blindness and grey print.
	var err error
	p.colors, err = moreland.NewLuminance([]color.Color{
		Color(0x461A66).withAlpha(opaque), Color(0x3B5B8B).withAlpha(opaque), Color(0x35908C).withAlpha(opaque),
		Color(0x62C468).withAlpha(opaque), Color(0xEDDF40).withAlpha(opaque),
	})
	if err != nil {
		panic(err) // The colours above are in order.
	}
	low, high := p.values.padded(0)
	p.colors.SetMin(low)
	p.colors.SetMax(high)
	return p
}

func (p *painter) include(m *mark, i int) {
	p.x.include(m.x[i])
	if m.kind != vertical {
		p.y.include(m.y[i])
	}
	switch m.kind {
	case band:
		p.y.include(m.z[i])
	case scatter:
		p.values.include(m.z[i])
	case bars:
		p.y.include(0)
		p.y.include(m.y[i] / 2) // On a log axis, which has no zero, the lowest bar still needs a height.
	default:
	}
}

// runs splits a mark's indices at its gaps.
func (p *painter) runs(m *mark) (runs [][]int) {
	open := false
	for i := range m.x {
		shown := p.x.shows(m.x[i]) && p.y.shows(m.y[i]) &&
			(m.kind != band || p.y.shows(m.z[i])) && (m.kind != scatter || p.values.shows(m.z[i]))
		if shown && !open {
			runs = append(runs, nil)
		}
		if open = shown; shown {
			runs[len(runs)-1] = append(runs[len(runs)-1], i)
		}
	}
	return runs
}

// Plot implements plot.Plotter.
func (p *painter) Plot(c draw.Canvas, axes *plot.Plot) {
	toX, toY := axes.Transforms(&c)
	at := func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} }
	for _, behind := range []bool{true, false} {
		for _, m := range p.marks {
			if behind != (m.kind == band || m.kind == bars) {
				continue
			}
			for _, run := range p.runs(m) {
				p.drawRun(c, m, run, at, axes.Y.Min)
			}
		}
	}
}

func (p *painter) drawRun(c draw.Canvas, m *mark, run []int, at func(x, y float64) vg.Point, bottom float64) {
	path := make([]vg.Point, len(run))
	for k, i := range run {
		path[k] = at(m.x[i], m.y[i])
	}
	switch m.kind {
	case line, points:
		if m.kind == line && len(path) > 1 {
			c.StrokeLines(m.lineStyle(), path)
			return
		}
		// A line's point between two gaps would be invisible as a line.
		for _, point := range path {
			c.DrawGlyph(dot(m.lineStyle().Color), point)
		}
	case scatter:
		for k, i := range run {
			shade, _ := p.colors.At(m.z[i]) // The map's range holds every value.
			c.DrawGlyph(dot(shade), path[k])
		}
	case band:
		for _, i := range slices.Backward(run) {
			path = append(path, at(m.x[i], m.z[i]))
		}
		c.FillPolygon(m.color.withAlpha(bandAlpha), path)
	case bars:
		width := 0.8 / float64(len(p.bars))
		for _, i := range run {
			left := m.x[i] - 0.4 + width*float64(slices.Index(p.bars, m))
			fillBox(c, m.color.withAlpha(opaque), at(left, max(0, bottom)), at(left+width, m.y[i]))
		}
	case vertical:
		c.StrokeLine2(m.lineStyle(), path[0].X, c.Min.Y, path[0].X, c.Max.Y)
	}
}

// drawSwatch draws the mark's sample in the legend, from left onwards.
func (m *mark) drawSwatch(c draw.Canvas, left vg.Point) {
	low, high := left.Add(vg.Point{Y: -4}), left.Add(vg.Point{X: swatchWidth, Y: 4})
	style := m.lineStyle()
	style.Color = m.color.withAlpha(opaque) // Faint marks show by their number, and a swatch is only one.
	switch m.kind {
	case line, vertical:
		c.StrokeLine2(style, left.X, left.Y, high.X, left.Y)
	case points, scatter:
		c.DrawGlyphNoClip(dot(style.Color), left.Add(vg.Point{X: swatchWidth / 2}))
	case band:
		fillBox(c, m.color.withAlpha(bandAlpha), low, high)
	case bars:
		fillBox(c, m.color.withAlpha(opaque), low, high)
	}
}

func fillBox(c draw.Canvas, fill color.Color, a, b vg.Point) {
	c.FillPolygon(fill, []vg.Point{a, {X: b.X, Y: a.Y}, b, {X: a.X, Y: b.Y}})
}
