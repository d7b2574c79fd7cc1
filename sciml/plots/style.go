package plots

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An Option is a [Color] or a [Stroke].
type Option interface{ apply(*mark) }

// Color is a colour written as 0xRRGGBB.
type Color uint32

// The Okabe-Ito palette, and a grey for what should stay in the background.
const (
	Blue       Color = 0x0072B2
	Orange     Color = 0xE69F00
	Green      Color = 0x009E73
	Vermillion Color = 0xD55E00
	Purple     Color = 0xCC79A7
	SkyBlue    Color = 0x56B4E9
	Black      Color = 0x000000
	Yellow     Color = 0xF0E442
	Grey       Color = 0x808080
)

var cycle = []Color{Blue, Orange, Green, Vermillion, Purple, SkyBlue, Black, Yellow}

func (c Color) apply(m *mark) { m.color, m.hasColor = c, true }

func (c Color) withAlpha(alpha uint8) color.Color {
	return color.NRGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: alpha}
}

// Stroke is the way that a line is drawn.
type Stroke int

// The strokes.
const (
	Solid Stroke = iota
	Dashed
	Faint // Thin and translucent: for sample paths, or for a crowd of points.
)

func (s Stroke) apply(m *mark) { m.stroke = s }

const (
	opaque     = 255
	faintAlpha = 80
	bandAlpha  = 56
)

func (m *mark) lineStyle() draw.LineStyle {
	style := draw.LineStyle{Color: m.color.withAlpha(opaque), Width: 1.5}
	switch m.stroke {
	case Solid:
	case Dashed:
		style.Dashes = []vg.Length{5, 3}
	case Faint:
		style.Color, style.Width = m.color.withAlpha(faintAlpha), 0.8
	}
	return style
}

func dot(c color.Color) draw.GlyphStyle {
	return draw.GlyphStyle{Color: c, Radius: 2, Shape: draw.CircleGlyph{}}
}
