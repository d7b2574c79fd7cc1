package datasets

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/odelab/odelab/sciml/series"
)

// RotationPeriod is the number of frames in which a digit turns once.
const RotationPeriod = 15

// RotatingDigits returns count films of length frames. Each shows one of digits, drawn with replacement, turning
// counter-clockwise by 24° a frame from a random multiple of 24°. The one label is the digit's class.
// Give it different parts of [LoadMNIST] for training and testing. It panics if digits is empty.
func RotatingDigits(digits []Digit, count, length int, seed uint64) []series.Series {
	return generateEach(count, seed, func(r sampler) series.Series {
		digit, phase := &digits[r.IntN(len(digits))], r.IntN(RotationPeriod)
		s, spline := blankFrames(length, imagePixels, float64(digit.Class)), splineOf(digit)
		for i, frame := range s.Values {
			if i >= RotationPeriod {
				copy(frame, s.Values[i-RotationPeriod])
				continue
			}
			for pixel, from := range rotations()[(phase+i)%RotationPeriod] {
				frame[pixel] = min(max(from.read(spline), 0), 1) // a spline overshoots at edges
			}
		}
		return s
	})
}

// taps are the four cubic B-splines that are not zero at a point of one axis, mirrored at the image's edges.
type taps struct {
	index  [4]int
	weight [4]float64
}

func tapsAt(x float64) (t taps) {
	const last = ImageSide - 1
	if x < -1e-9 || x > last+1e-9 {
		return t // black outside the image
	}
	for k := range 4 {
		knot := math.Floor(x) + float64(k-1)
		distance := math.Abs(x - knot)
		outer, inner := 2-distance, max(1-distance, 0)
		t.weight[k] = (outer*outer*outer - 4*inner*inner*inner) / 6
		t.index[k] = int(last - math.Abs(last-math.Abs(knot)))
	}
	return t
}

// A preimage is the point of the upright image that a rotated pixel shows.
type preimage struct{ row, column taps }

func (p preimage) read(spline []float64) (sum float64) {
	for i, row := range p.row.index {
		for j, column := range p.column.index {
			sum += p.row.weight[i] * p.column.weight[j] * spline[row*ImageSide+column]
		}
	}
	return sum
}

var rotations = sync.OnceValue(func() (all [RotationPeriod][]preimage) {
	const centre = (ImageSide - 1) / 2.0
	for step := range all {
		sin, cos := math.Sincos(2 * math.Pi * float64(step) / RotationPeriod)
		for pixel := range imagePixels {
			down, right := float64(pixel/ImageSide)-centre, float64(pixel%ImageSide)-centre
			row, column := centre+cos*down+sin*right, centre-sin*down+cos*right
			all[step] = append(all[step], preimage{tapsAt(row), tapsAt(column)})
		}
	}
	return all
})

// splineFilter turns samples along one axis into the coefficients of the spline through them.
var splineFilter = sync.OnceValue(func() *mat.Dense {
	basis := mat.NewDense(ImageSide, ImageSide, nil)
	for x := range ImageSide {
		t := tapsAt(float64(x))
		for k, knot := range t.index {
			basis.Set(x, knot, basis.At(x, knot)+t.weight[k])
		}
	}
	if err := basis.Inverse(basis); err != nil {
		panic(err) // the matrix is constant and diagonally dominant
	}
	return basis
})

func splineOf(digit *Digit) []float64 {
	pixels := make([]float64, imagePixels)
	for i, ink := range digit.Pixels {
		pixels[i] = float64(ink) / 255
	}
	var spline mat.Dense
	spline.Product(splineFilter(), mat.NewDense(ImageSide, ImageSide, pixels), splineFilter().T())
	return spline.RawMatrix().Data
}
