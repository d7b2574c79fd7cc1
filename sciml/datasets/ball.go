package datasets

import (
	"math"

	"github.com/odelab/odelab/sciml/series"
)

// ImageSide is the width and height of a ball or digit frame. Its values run row by row, from 0 to 1.
const ImageSide = 28

const imagePixels = ImageSide * ImageSide

// BouncingBalls returns count films of length frames of a ball of radius 1 in the box [-5, 5]². It starts in
// U[-3, 3]² at speed 1, in any direction. The one label is the friction κ ~ U[0, 0.02], the speed lost in each frame.
func BouncingBalls(count, length int, seed uint64) []series.Series {
	return generateEach(count, seed, func(r sampler) series.Series {
		sin, cos := math.Sincos(r.between(0, 2*math.Pi))
		b := ball{position: [2]float64{r.between(-3, 3), r.between(-3, 3)}, direction: [2]float64{cos, sin}}
		return b.film(r.between(0, 0.02), length)
	})
}

type ball struct{ position, direction [2]float64 }

func (b ball) film(friction float64, length int) series.Series {
	s, speed := blankFrames(length, imagePixels, friction), 1.0
	for _, frame := range s.Values {
		speed = max(speed-friction, 0)
		b.draw(frame)
		for range 10 {
			b.move(0.1 * speed)
		}
	}
	return s
}

func (b *ball) move(distance float64) {
	const wall = 4 // as far as the centre goes
	for axis := range b.position {
		if b.position[axis] += distance * b.direction[axis]; math.Abs(b.position[axis]) > wall {
			b.direction[axis] = math.Copysign(b.direction[axis], -b.position[axis])
		}
	}
}

// draw sets each pixel to exp(-ρ⁸), where ρ is its distance from the ball's centre.
func (b ball) draw(frame []float64) {
	centre := func(pixel int) float64 { return (float64(pixel)+0.5)*10/ImageSide - 5 }
	for i := range frame {
		dx, dy := centre(i%ImageSide)-b.position[0], centre(i/ImageSide)-b.position[1]
		// Further out the value is below 1e-35, and would be a slow subnormal number in float32.
		if square := dx*dx + dy*dy; square < 3 {
			frame[i] = math.Exp(-square * square * square * square)
		}
	}
}
