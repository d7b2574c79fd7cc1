package datasets

import (
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/odelab/odelab/sciml/series"
)

// The spirals of torchdiffeq's latent ODE example: two curves, each on an even grid over three turns.
const (
	// SpiralPoints is the number of grid points of a curve.
	SpiralPoints = 1000
	// SpiralWindow is the number of points of a series.
	SpiralWindow = 100
	// SpiralStep is the time from one grid point to the next.
	SpiralStep = 6 * math.Pi / (SpiralPoints - 1)
	// SpiralNoise is the standard deviation of the noise on each coordinate.
	SpiralNoise = 0.3
)

// Spirals returns noisy windows of two curves: an Archimedean spiral that turns counter-clockwise about (5, 0), and
// a hyperbolic one that turns clockwise about (-5, 0). Each window's clock starts at 0. Its labels are 1 for the
// Archimedean spiral or 0 for the other, and the grid index of its start, from 100 to 899.
func Spirals(count int, seed uint64) []series.Series {
	random, times := rand.New(rand.NewPCG(seed, 0x5b1a)), SpiralTimes(0, SpiralWindow)
	set := make([]series.Series, count)
	for i := range set {
		s := series.Series{ID: strconv.Itoa(i), Times: times}
		s.Labels = []float64{float64(random.IntN(2)), float64(SpiralWindow + random.IntN(SpiralPoints-2*SpiralWindow))}
		s.Values = SpiralTruth(s, times)
		for _, point := range s.Values {
			point[0] += SpiralNoise * random.NormFloat64()
			point[1] += SpiralNoise * random.NormFloat64()
		}
		set[i] = s
	}
	return set
}

// SpiralTimes returns the times of the grid points from first up to end, counted from a window's start.
func SpiralTimes(first, end int) []float64 {
	times := make([]float64, end-first)
	for i := range times {
		times[i] = float64(first+i) * SpiralStep
	}
	return times
}

// SpiralStart returns the grid index at which a window from [Spirals] starts.
func SpiralStart(window series.Series) int { return int(window.Labels[1]) }

// SpiralTruth returns the clean curve behind a window from [Spirals], at times on the window's clock: [time][2].
func SpiralTruth(window series.Series, times []float64) [][]float64 {
	points := series.Rows(make([]float64, 2*len(times)), 2)
	for i, t := range times {
		angle := t + window.Labels[1]*SpiralStep
		radius, centre := 0.3*angle, 5.0
		if window.Labels[0] == 0 {
			angle = 6*math.Pi + 1 - angle
			radius, centre = 15/angle, -5
		}
		points[i][0], points[i][1] = centre+radius*math.Cos(angle), radius*math.Sin(angle)
	}
	return points
}
