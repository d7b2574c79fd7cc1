package plots

import (
	"fmt"
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// ImageGrid is rows of grey frames, each row with a label.
type ImageGrid struct {
	title         string
	width, height int
	labels        []string
	rows          [][]*image.Gray
	err           error
}

// Images returns an empty grid for frames of width by height pixels.
func Images(title string, width, height int) *ImageGrid {
	return &ImageGrid{title: title, width: width, height: height}
}

// Row adds a row. A frame holds its pixels row by row from the top, from 0 (black) to 1 (white); values beyond are
// clipped, and NaN is mid-grey. A nil frame leaves its place empty.
func (g *ImageGrid) Row(label string, frames ...[]float64) *ImageGrid {
	row := make([]*image.Gray, len(frames))
	for i, frame := range frames {
		if frame == nil {
			continue
		}
		if g.width < 1 || len(frame) != g.width*g.height {
			g.err = fmt.Errorf("images %q: frame %d of row %q has %d pixels, not %d by %d",
				g.title, i, label, len(frame), g.width, g.height)
			return g
		}
		row[i] = g.enlarge(frame)
	}
	g.labels, g.rows = append(g.labels, label), append(g.rows, row)
	return g
}

// zoom is the whole number of screen pixels for one of a frame's, so that frames stay sharp.
func (g *ImageGrid) zoom() int { return max(1, 56/max(g.width, g.height, 1)) }

func (g *ImageGrid) enlarge(frame []float64) *image.Gray {
	zoom := g.zoom()
	grey := image.NewGray(image.Rect(0, 0, g.width*zoom, g.height*zoom))
	for y := range grey.Rect.Dy() {
		for x := range grey.Rect.Dx() {
			v := frame[y/zoom*g.width+x/zoom]
			if math.IsNaN(v) {
				v = 0.5
			}
			grey.SetGray(x, y, color.Gray{Y: uint8(math.Round(255 * min(max(v, 0), 1)))})
		}
	}
	return grey
}

// PNG draws the grid.
func (g *ImageGrid) PNG() ([]byte, error) {
	if g.err != nil {
		return nil, g.err
	}
	style := textStyle(textSize, draw.XRight, draw.YCenter)
	var labelWidth vg.Length
	columns := 0
	for i, label := range g.labels {
		labelWidth, columns = max(labelWidth, style.Width(label)), max(columns, len(g.rows[i]))
	}
	if columns == 0 {
		return nil, fmt.Errorf("images %q: there are no frames", g.title)
	}
	// Every length is a whole number of pixels.
	const gap, edge, top = 2 * pixel, 12 * pixel, 40 * pixel
	left := edge*2 + vg.Length(math.Ceil(float64(labelWidth/pixel)))*pixel
	frame := vg.Point{X: vg.Length(g.width*g.zoom()) * pixel, Y: vg.Length(g.height*g.zoom()) * pixel}
	width := max(left+vg.Length(columns)*(frame.X+gap)+edge, figureWidth/2)
	height := top + vg.Length(len(g.rows))*(frame.Y+gap) + edge
	return render(width, height, func(c draw.Canvas) error {
		drawTitle(draw.Crop(c, margin, -margin, 0, -margin), g.title)
		for r, row := range g.rows {
			y := height - top - vg.Length(r+1)*(frame.Y+gap)
			c.FillText(style, vg.Point{X: left - edge, Y: y + frame.Y/2}, g.labels[r])
			for i, grey := range row {
				if corner := (vg.Point{X: left + vg.Length(i)*(frame.X+gap), Y: y}); grey != nil {
					c.DrawImage(vg.Rectangle{Min: corner, Max: corner.Add(frame)}, grey)
				}
			}
		}
		return nil
	})
}

// Save writes the grid to a PNG file, atomically.
func (g *ImageGrid) Save(path string) error { return save(g, path) }
