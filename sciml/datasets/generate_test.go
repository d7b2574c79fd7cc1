package datasets

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/odelab/odelab/sciml/series"
)

// blobDigit has a round blob of ink 7 pixels to the right of the centre.
func blobDigit(class int) Digit {
	digit := Digit{Class: class}
	for i := range digit.Pixels {
		distance := math.Hypot(float64(i%ImageSide)-20.5, float64(i/ImageSide)-13.5)
		digit.Pixels[i] = uint8(math.Round(255 * math.Exp(-distance*distance/6)))
	}
	return digit
}

// centreOfInk is in pixels from the middle of the frame.
func centreOfInk(frame []float64) (right, down float64) {
	for i, ink := range frame {
		right, down = right+ink*(float64(i%ImageSide)-13.5), down+ink*(float64(i/ImageSide)-13.5)
	}
	return right / floats.Sum(frame), down / floats.Sum(frame)
}

func TestGeneratorsAreSeededAndExtend(t *testing.T) {
	digits := []Digit{blobDigit(3), blobDigit(7)}
	for name, c := range map[string]struct {
		generate func(count, length int, seed uint64) []series.Series
		dim      int
		labels   [][2]float64
	}{
		"sinusoids":     {Sinusoids, 1, [][2]float64{{1, 4}, {0.5, 1}}},
		"predator-prey": {PredatorPrey, 2, [][2]float64{{1, 3.5}, {0.5, 0.6}, {1, 3.5}, {0.2, 0.3}}},
		"ball":          {BouncingBalls, 784, [][2]float64{{0, 0.02}}},
		"digits": {func(count, length int, seed uint64) []series.Series {
			return RotatingDigits(digits, count, length, seed)
		}, 784, [][2]float64{{3, 7}}},
	} {
		t.Run(name, func(t *testing.T) {
			set := c.generate(200, 4, 1)
			if err := series.Validate(set); err != nil || set[0].Dim() != c.dim || set[0].Times[2] != 0.2 {
				t.Fatalf("%d variables at %v: %v", set[0].Dim(), set[0].Times, err)
			}
			if !reflect.DeepEqual(c.generate(2, 9, 1)[1].Slice(0, 4), set[1]) ||
				reflect.DeepEqual(c.generate(9, 4, 2), set[:9]) {
				t.Error("a series should depend on its seed and index alone")
			}
			for i, want := range c.labels {
				var labels []float64
				for _, s := range set {
					labels = append(labels, (s.Labels[i]-want[0])/(want[1]-want[0]))
				}
				low, high := slices.Min(labels), slices.Max(labels)
				if low < 0 || low > 0.05 || high > 1 || high < 0.95 {
					t.Errorf("label %d covers %.2f to %.2f of %v", i, low, high, want)
				}
			}
		})
	}
}

func TestSinusoidsFollowTheirLabels(t *testing.T) {
	for _, s := range Sinusoids(20, 150, 1) {
		amplitude, frequency := s.Labels[0], s.Labels[1]
		fits := func(phase float64) bool {
			for i, t := range s.Times {
				noise := s.Values[i][0] - amplitude*math.Sin(2*math.Pi*frequency*t+phase)
				if noise < -1e-6 || noise > 0.2 {
					return false
				}
			}
			return true
		}
		if phase := math.Asin(s.Values[0][0] / amplitude); !fits(phase) && !fits(math.Pi-phase) {
			t.Errorf("series %s is not a sinusoid of %v plus U[0, 0.2]", s.ID, s.Labels)
		}
	}
}

func TestPredatorPreyKeepsItsInvariant(t *testing.T) {
	for _, s := range PredatorPrey(50, 300, 1) {
		p := lotkaVolterra{s.Labels[0], s.Labels[1], s.Labels[2], s.Labels[3]}
		invariant := func(v []float64) float64 {
			return p.delta*v[0] - p.gamma*math.Log(v[0]) + p.beta*v[1] - p.alpha*math.Log(v[1])
		}
		for i, clean := range p.solve(s.Values[0][0], s.Values[0][1], 300).Values {
			if drift := invariant(clean) - invariant(s.Values[0]); math.Abs(drift) > 1e-7 {
				t.Fatalf("series %s, frame %d: the invariant has drifted by %g", s.ID, i, drift)
			}
			noise := floats.SubTo(make([]float64, 2), s.Values[i], clean)
			if slices.Min(noise) < 0 || slices.Max(noise) > 0.3 {
				t.Fatalf("series %s, frame %d: the noise is %v", s.ID, i, noise)
			}
		}
	}
	// The invariant says nothing of speed. Without predators, the prey grow as exp(αt).
	if got := (lotkaVolterra{2, 0.5, 1, 0.2}).solve(1, 0, 11).Values[10][0]; math.Abs(got-math.Exp(2)) > 1e-9 {
		t.Errorf("got %v, want e²", got)
	}
}

func TestBallSlowsBouncesAndStops(t *testing.T) {
	for _, c := range []struct {
		friction float64
		want     []float64
	}{
		{0.25, []float64{0.05, 0.8, 1.3, 1.55, 1.55, 1.55}},
		{0, []float64{0.05, 1.05, 2.05, 3.05, 4.05, 3.05, 2.05}},
	} {
		film := ball{[2]float64{0.05, -2}, [2]float64{1, 0}}.film(c.friction, len(c.want))
		for i, frame := range film.Values {
			right, down := centreOfInk(frame)
			if x, y := right*10/28, down*10/28; math.Abs(x-c.want[i]) > 0.03 || math.Abs(y+2) > 0.03 {
				t.Errorf("friction %v, frame %d: at (%.2f, %.2f), not (%v, -2)", c.friction, i, x, y, c.want[i])
			}
		}
		// The integral of exp(-ρ⁸) over the plane is π Γ(5/4).
		if ink := floats.Sum(film.Values[0]) * 100 / 784; math.Abs(ink-math.Pi*math.Gamma(1.25)) > 0.05 {
			t.Errorf("the ball's area is %v", ink)
		}
	}
}

func TestDigitsTurnCounterClockwise(t *testing.T) {
	digit := blobDigit(3)
	s := RotatingDigits([]Digit{digit}, 1, 45, 1)[0]
	upright := slices.IndexFunc(s.Values, func(frame []float64) bool {
		return slices.EqualFunc(frame, digit.Pixels[:], func(got float64, ink uint8) bool {
			return math.Abs(got-float64(ink)/255) < 1e-9
		})
	})
	if upright < 0 {
		t.Fatal("no frame shows the digit as it is")
	}
	for i, frame := range s.Values {
		sin, cos := math.Sincos(float64(i-upright) * 24 * math.Pi / 180)
		right, down := centreOfInk(frame)
		if math.Hypot(right-7*cos, down+7*sin) > 0.02 || slices.Min(frame) < 0 || slices.Max(frame) > 1 {
			t.Errorf("frame %d: the ink is at (%.2f, %.2f), not (%.2f, %.2f)", i, right, down, 7*cos, -7*sin)
		}
	}
}

func TestDoseTruthSolvesItsEquations(t *testing.T) {
	for _, s := range Doses(10, 1) {
		a, c, start := s.Labels[0], s.Labels[1], s.Covariates[0]/s.Labels[2]
		if got := DoseTruth(s, 0); got[0] != 0 || got[1] != 0 {
			t.Errorf("it starts at %v", got)
		}
		for _, at := range []float64{0.3, 2, 20} {
			const h = 1e-5
			y, before, after := DoseTruth(s, at), DoseTruth(s, at-h), DoseTruth(s, at+h)
			for i, want := range []float64{a*start*math.Exp(-a*at) - c*y[0], c*y[0] - 0.08*y[1]} {
				if got := (after[i] - before[i]) / (2 * h); math.Abs(got-want) > 1e-6 {
					t.Errorf("the slope of variable %d at %v is %v, not %v", i, at, got, want)
				}
			}
		}
	}
}

func TestDosesHaveTheStatedNoiseAndGaps(t *testing.T) {
	set := Doses(1000, 1)
	if err := series.Validate(set); err != nil || fmt.Sprint(Doses(3, 1)) != fmt.Sprint(set[:3]) {
		t.Fatalf("the set is invalid or not repeatable: %v", err)
	}
	var noise []float64
	cells := 0.0
	for _, s := range set {
		for i, at := range s.Times {
			residuals := floats.SubTo(make([]float64, 2), s.Values[i], DoseTruth(s, at))
			noise, cells = append(noise, slices.DeleteFunc(residuals, math.IsNaN)...), cells+2
		}
	}
	mean, deviation := stat.MeanStdDev(noise, nil)
	seen := float64(len(noise)) / cells
	if math.Abs(mean) > 0.005 || math.Abs(deviation-DoseNoise) > 0.005 || math.Abs(seen-0.8) > 0.01 {
		t.Errorf("the noise is %.3f ± %.3f, on %.3f of the cells", mean, deviation, seen)
	}
}
