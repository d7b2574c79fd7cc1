package notebook

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/janpfeifer/gonb/gonbui"

	"github.com/odelab/odelab/sciml/plots"
)

// Curve is a training curve that grows below the cell as it is fed. It is not safe for concurrent use.
type Curve struct {
	title, yLabel, id string
	steps, losses     []float64
	next              time.Time // No frame is drawn before this.
	err               error
}

// NewCurve returns an empty curve. Close it before the cell ends.
func NewCurve(title, yLabel string) *Curve {
	return &Curve{title: title, yLabel: yLabel, id: "odelab-" + gonbui.UniqueId()}
}

// Add records the loss of a step. It redraws at most once a second, and seldom enough that drawing takes no more than
// a fiftieth of the time.
func (c *Curve) Add(step int, loss float64) {
	c.steps, c.losses = append(c.steps, float64(step)), append(c.losses, loss)
	if start := time.Now(); !start.Before(c.next) {
		c.redraw()
		c.next = start.Add(max(time.Second, 50*time.Since(start)))
	}
}

// Close draws the last frame, which stays in the notebook, and reports the first error of any frame.
func (c *Curve) Close() error {
	c.redraw()
	return cmp.Or(c.err, flush())
}

// Figure returns the curve so far, on a log axis unless that would hide a loss.
func (c *Curve) Figure() *plots.Figure {
	title := c.title
	if last := len(c.steps) - 1; last >= 0 {
		title = fmt.Sprintf("%s: %.4g at iteration %.0f", title, c.losses[last], c.steps[last])
	}
	figure := plots.New(title, "iteration", c.yLabel).Line("", c.steps, c.losses)
	if !slices.ContainsFunc(c.losses, func(loss float64) bool { return loss <= 0 }) {
		figure.LogY()
	}
	return figure
}

func (c *Curve) redraw() { c.err = cmp.Or(c.err, display(c.Figure(), c.id)) }
