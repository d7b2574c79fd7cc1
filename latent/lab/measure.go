package lab

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/train"
)

// OnWholeWindows returns the result without the epochs that trained on thinned windows.
func OnWholeWindows(result train.Result) train.Result {
	result.History = slices.DeleteFunc(slices.Clone(result.History), func(r train.Record) bool { return r.Stage != 0 })
	return result
}

// FinalLoss is the median training loss of a run's last 100 epochs, of those on whole windows. A constant learning
// rate makes single ones spike.
func FinalLoss(result train.Result) float64 {
	result.History = result.History[max(0, len(result.History)-100):]
	_, losses := OnWholeWindows(result).Curve()
	if len(losses) == 0 {
		return math.NaN()
	}
	last := slices.Sorted(slices.Values(losses))
	return (last[(len(last)-1)/2] + last[len(last)/2]) / 2
}

// Thin returns the windows with only some of their points, chosen at random, so that each has times of its own.
func Thin(windows []series.Series, points int, seed uint64) []series.Series {
	random, thinned := rand.New(rand.NewPCG(seed, uint64(points))), make([]series.Series, len(windows))
	for i, window := range windows {
		rank := random.Perm(window.Len())
		thinned[i] = window.Filter(func(row int) bool { return rank[row] < points })
	}
	return thinned
}

// RMSE is the root mean square error of the path from the posterior mean, against the clean curve.
type RMSE struct {
	// Window is over the window's 100 grid points, and Extrapolation over the 100 after them.
	Window, Extrapolation float64
}

// Errors measures a model on windows from [datasets.Spirals], thinned or not. It leaves out those that start at index
// 800 or later, whose next 100 points would run off the end of the curve.
func Errors(ctx context.Context, predictor *latent.Predictor, windows []series.Series) (RMSE, error) {
	const n = datasets.SpiralWindow
	windows = slices.DeleteFunc(slices.Clone(windows), func(s series.Series) bool {
		return datasets.SpiralStart(s) >= datasets.SpiralPoints-2*n
	})
	times := datasets.SpiralTimes(0, 2*n)
	predictions, err := predictor.Predict(ctx, windows, [][]float64{times}, latent.Sampling{})
	if err != nil {
		return RMSE{}, err
	}
	var squares [2]float64
	for i, window := range windows {
		for row, truth := range datasets.SpiralTruth(window, times) {
			for j, want := range truth {
				miss := predictions[i].Mean[row][j] - want
				squares[row/n] += miss * miss / float64(len(windows)*n*len(truth))
			}
		}
	}
	return RMSE{math.Sqrt(squares[0]), math.Sqrt(squares[1])}, nil
}
