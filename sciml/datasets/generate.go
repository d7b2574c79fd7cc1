package datasets

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/odelab/odelab/sciml/series"
)

// FrameStep is the time between the frames of the evenly sampled sets.
const FrameStep = 0.1

// A sampler draws one series' random numbers.
type sampler struct{ *rand.Rand }

func (r sampler) between(low, high float64) float64 { return low + (high-low)*r.Float64() }

// generateEach gives each series a random stream of its own, so that asking for more series or more frames extends a
// set and changes nothing in it.
func generateEach(count int, seed uint64, one func(sampler) series.Series) []series.Series {
	set := make([]series.Series, count)
	for i := range set {
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], seed)
		binary.LittleEndian.PutUint64(key[8:], uint64(i))
		set[i] = one(sampler{rand.New(rand.NewChaCha8(key))})
		set[i].ID = strconv.Itoa(i + 1)
	}
	return set
}

// blankFrames returns an evenly sampled series of zeros.
func blankFrames(length, dim int, labels ...float64) series.Series {
	times := make([]float64, length)
	for i := range times {
		times[i] = FrameStep * float64(i)
	}
	return series.Series{Times: times, Values: series.Rows(make([]float64, length*dim), dim), Labels: labels}
}

// addUniformNoise adds U[0, width] to each value after the first frame.
func (r sampler) addUniformNoise(s series.Series, width float64) series.Series {
	for i := 1; i < s.Len(); i++ {
		for variable := range s.Values[i] {
			s.Values[i][variable] += r.between(0, width)
		}
	}
	return s
}

// Sinusoids returns count series of length frames of A sin(2π(νt + φ)), with U[0, 0.2] noise after the first frame.
// Labels are the amplitude A ~ U[1, 4] and the frequency ν ~ U[0.5, 1]. The phase is an initial state, not a factor.
func Sinusoids(count, length int, seed uint64) []series.Series {
	return generateEach(count, seed, func(r sampler) series.Series {
		amplitude, frequency, phase := r.between(1, 4), r.between(0.5, 1), r.Float64()
		s := blankFrames(length, 1, amplitude, frequency)
		for i, t := range s.Times {
			s.Values[i][0] = amplitude * math.Sin(2*math.Pi*(frequency*t+phase))
		}
		return r.addUniformNoise(s, 0.2)
	})
}
