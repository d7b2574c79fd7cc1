package datasets

import "github.com/odelab/odelab/sciml/series"

// PredatorPrey returns count series of length frames of the prey x and the predators y, where x' = αx - βxy and
// y' = δxy - γy, with U[0, 0.3] noise after the first frame. Both start in U[1, 5].
// Labels are α ~ U[1, 3.5], β ~ U[0.5, 0.6], γ ~ U[1, 3.5] and δ ~ U[0.2, 0.3].
func PredatorPrey(count, length int, seed uint64) []series.Series {
	return generateEach(count, seed, func(r sampler) series.Series {
		system := lotkaVolterra{r.between(1, 3.5), r.between(0.5, 0.6), r.between(1, 3.5), r.between(0.2, 0.3)}
		return r.addUniformNoise(system.solve(r.between(1, 5), r.between(1, 5), length), 0.3)
	})
}

type lotkaVolterra struct{ alpha, beta, gamma, delta float64 }

func (p lotkaVolterra) slope(x, y float64) (dx, dy float64) {
	return x * (p.alpha - p.beta*y), y * (p.delta*x - p.gamma)
}

// solve uses the classical Runge-Kutta method in plain Go, so that the data owe nothing to the solvers they test.
func (p lotkaVolterra) solve(x, y float64, length int) series.Series {
	const (
		substeps = 50
		h        = FrameStep / substeps
	)
	s := blankFrames(length, 2, p.alpha, p.beta, p.gamma, p.delta)
	for _, frame := range s.Values {
		frame[0], frame[1] = x, y
		for range substeps {
			dx1, dy1 := p.slope(x, y)
			dx2, dy2 := p.slope(x+h/2*dx1, y+h/2*dy1)
			dx3, dy3 := p.slope(x+h/2*dx2, y+h/2*dy2)
			dx4, dy4 := p.slope(x+h*dx3, y+h*dy3)
			x += h / 6 * (dx1 + 2*dx2 + 2*dx3 + dx4)
			y += h / 6 * (dy1 + 2*dy2 + 2*dy3 + dy4)
		}
	}
	return s
}
