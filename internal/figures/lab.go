package figures

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/lab"
	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/plots"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/train"
)

// Lab writes the lab's figures into folder: data.png, training.png, paths.png and irregular.png.
func Lab(ctx context.Context, folder string, predictor *latent.Predictor, result train.Result, seed uint64) error {
	whole := spiralExamples(lab.HeldOut(seed))
	paths, err := spiralPaths(ctx, predictor, whole, seed)
	if err != nil {
		return err
	}
	irregular, err := spiralPaths(ctx, predictor, lab.Thin(whole, 30, seed), seed)
	if err != nil {
		return err
	}
	data := spiralExamples(lab.Data(seed))
	epochs, losses := lab.OnWholeWindows(result).Curve()
	return errors.Join(
		plots.Grid(2, spiral(data[0]), spiral(data[1])).Save(filepath.Join(folder, "data.png")),
		plots.New("Training", "epoch", "−ELBO").
			LogY().
			Line("−ELBO", epochs, losses).
			Save(filepath.Join(folder, "training.png")),
		paths.Save(filepath.Join(folder, "paths.png")),
		irregular.Save(filepath.Join(folder, "irregular.png")),
	)
}

// spiralExamples returns the first window of each spiral that starts near the middle of its curve.
func spiralExamples(set []series.Series) []series.Series {
	var examples []series.Series
	for _, kind := range []float64{1, 0} {
		examples = append(examples, set[max(0, slices.IndexFunc(set, func(s series.Series) bool {
			return s.Labels[0] == kind && datasets.SpiralStart(s) > 450 && datasets.SpiralStart(s) < 650
		}))])
	}
	return examples
}

func spiral(window series.Series) *plots.Figure {
	start := datasets.SpiralStart(window)
	curve := datasets.SpiralTruth(window, datasets.SpiralTimes(-start, datasets.SpiralPoints-start))
	return plots.New([]string{"Hyperbolic spiral", "Archimedean spiral"}[int(window.Labels[0])], "x", "y").EqualAspect().
		Line("true curve", latent.Column(curve, 0), latent.Column(curve, 1), plots.Grey).
		Points("observed", window.Column(0), window.Column(1), plots.Black)
}

// spiralPaths draws each window with posterior paths from t = -π to 2π.
func spiralPaths(
	ctx context.Context,
	predictor *latent.Predictor,
	windows []series.Series,
	seed uint64,
) (plots.Picture, error) {
	const before, after = 167, 333 // grid steps
	times := [][]float64{datasets.SpiralTimes(-before, after+1)}
	predictions, err := predictor.Predict(ctx, windows, times, latent.Sampling{Draws: 20, Seed: seed, Paths: true})
	if err != nil {
		return nil, err
	}
	panels := make([]*plots.Figure, len(windows))
	for i, window := range windows {
		panels[i] = spiral(window)
		for _, path := range predictions[i].Paths {
			x, y := latent.Column(path, 0), latent.Column(path, 1)
			panels[i].Line("draws, t < 0", x[:before+1], y[:before+1], plots.Faint, plots.Blue).
				Line("draws, t > 0", x[before:], y[before:], plots.Faint, plots.Vermillion)
		}
	}
	return plots.Grid(len(panels), panels...), nil
}
