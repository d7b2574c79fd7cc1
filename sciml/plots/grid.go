package plots

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Panels is several figures in one picture.
type Panels struct {
	columns int
	figures []*Figure
}

// Grid sets figures in rows of the given number of columns.
func Grid(columns int, figures ...*Figure) *Panels {
	return &Panels{columns: min(columns, len(figures)), figures: slices.Clone(figures)}
}

// PNG draws the panels.
func (p *Panels) PNG() ([]byte, error) {
	if p.columns < 1 || slices.Contains(p.figures, nil) {
		return nil, errors.New("a grid needs at least one column and one figure, and no nil figure")
	}
	tiles := draw.Tiles{Cols: p.columns, Rows: (len(p.figures) + p.columns - 1) / p.columns}
	width := vg.Length(max(figureWidth, min(340*tiles.Cols, 780), 220*tiles.Cols))
	return render(width, vg.Length(250*tiles.Rows), func(c draw.Canvas) error {
		for i, f := range p.figures {
			if err := f.draw(tiles.At(c, i%tiles.Cols, i/tiles.Cols)); err != nil {
				return fmt.Errorf("panel %d: %w", i+1, err)
			}
		}
		return nil
	})
}

// Save writes the panels to a PNG file, atomically.
func (p *Panels) Save(path string) error { return save(p, path) }
