package experiment

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/series"
)

// Protocol is how a data set is trained on and scored. All lengths count frames.
type Protocol struct {
	// Length is that of the training series, and DefaultPrefix what a forecast sees.
	Length, DefaultPrefix int
	// Horizons are the lengths over which errors are reported. The last is that of the test series.
	Horizons []int
	// Factors name the series' labels, if they are numbers that a model should find.
	Factors []string
}

var protocols = map[DataSet]Protocol{
	Sinusoid:     {50, 50, []int{50, 100, 150}, []string{"amplitude", "frequency"}},
	PredatorPrey: {100, 100, []int{100, 200, 300}, []string{"alpha", "beta", "gamma", "delta"}},
	Ball:         {20, 10, []int{20, 40}, []string{"friction"}},
	Digits:       {16, datasets.RotationPeriod, []int{15, 45}, nil},
	Mocap:        {150, 75, []int{75, 150}, nil},
}

// Data are a data set's series, in their own units. Validation series are as long as test series.
type Data struct {
	Protocol
	datasets.Split[series.Series]
	// Unseen are the walks of a second person, who is in none of the other parts. Only Mocap has them.
	Unseen []series.Series
}

func load(name DataSet) (data Data, err error) {
	data.Protocol = protocols[name]
	split := func(training, held int, generate func(count, length int, seed uint64) []series.Series) {
		long := slices.Max(data.Horizons)
		data.Train = generate(training, data.Length, 1)
		data.Validation, data.Test = generate(held, long, 2), generate(held, long, 3)
	}
	switch name {
	case Sinusoid:
		split(300, 50, datasets.Sinusoids)
	case PredatorPrey:
		split(600, 100, datasets.PredatorPrey)
	case Ball:
		split(1000, 100, datasets.BouncingBalls)
	case Digits:
		mnist, err := datasets.LoadMNIST()
		if err != nil {
			return Data{}, err
		}
		images := map[uint64][]datasets.Digit{1: mnist.Train, 2: mnist.Validation, 3: mnist.Test}
		split(1000, 100, func(count, length int, seed uint64) []series.Series {
			return datasets.RotatingDigits(images[seed], count, length, seed)
		})
	case Mocap:
		if data.Split, err = datasets.LoadMocap(datasets.Subject35); err != nil {
			return Data{}, err
		}
		other, err := datasets.LoadMocap(datasets.Subject39)
		if err != nil {
			return Data{}, err
		}
		data.Unseen = slices.Concat(other.Train, other.Validation, other.Test)
	}
	return data, nil
}

// firstFrames returns each series' first frames, divided by unit, and without the labels.
func firstFrames(set []series.Series, frames int, unit float64) []series.Series {
	cut := make([]series.Series, len(set))
	for i, s := range set {
		cut[i] = s.Slice(0, min(frames, s.Len()))
		cut[i].Values, cut[i].Labels = scaled(cut[i].Values, 1/unit), nil
	}
	return cut
}

// scaled returns a table times factor. It may share memory with the table.
func scaled(table [][]float64, factor float64) [][]float64 {
	if factor == 1 {
		return table
	}
	flat := slices.Concat(table...)
	for i := range flat {
		flat[i] *= factor
	}
	return series.Rows(flat, len(table[0]))
}

// atPaces returns each evenly sampled series played at each speed, by linear interpolation, and no longer than it was.
func atPaces(set []series.Series, paces []float64) (played []series.Series) {
	if len(paces) == 0 {
		return set
	}
	for _, s := range set {
		for _, pace := range paces {
			replay := s.Slice(0, min(s.Len(), int(float64(s.Len()-1)/pace)))
			replay.Values = make([][]float64, replay.Len())
			for frame := range replay.Values {
				before, part := math.Modf(pace * float64(frame))
				replay.Values[frame] = floats.ScaleTo(make([]float64, s.Dim()), 1-part, s.Values[int(before)])
				floats.AddScaled(replay.Values[frame], part, s.Values[int(before)+1])
			}
			played = append(played, replay)
		}
	}
	return played
}
