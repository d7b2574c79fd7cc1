package figures

import (
	"context"
	"fmt"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/monode/experiment"
	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/plots"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/train"
)

// Monode returns an experiment's figures by name: "forecasts" of the first test series, "errors", and "factors" if the
// data have any.
func Monode(
	ctx context.Context, t experiment.Trained, history train.Result, r experiment.Result,
) (map[string]plots.Picture, error) {
	shown := t.Data.Test[:3]
	forecasts, err := t.Forecast(ctx, shown)
	if err != nil {
		return nil, err
	}
	pictures := map[string]plots.Picture{"errors": monodeErrors(history, r)}
	if r.Data.IsImages() {
		pictures["forecasts"] = monodeFilms(r.Settings, shown, forecasts)
	} else {
		pictures["forecasts"] = monodeCurves(r.Settings, shown, forecasts)
	}
	var factors []*plots.Figure
	for j, name := range t.Data.Factors {
		truth := latent.Column(r.Recovery.True, j)
		factors = append(factors, plots.New(fmt.Sprintf("%s, R² = %.3f", name, r.Recovery.R2[j]), "true", "from the latents").
			Line("exact", truth, truth, plots.Grey).
			Points("test series", truth, latent.Column(r.Recovery.Predicted, j), plots.Blue))
	}
	if len(factors) > 0 {
		pictures["factors"] = plots.Grid(min(2, len(factors)), factors...)
	}
	return pictures, nil
}

func monodeErrors(history train.Result, r experiment.Result) plots.Picture {
	epochs, scores := experiment.ValidationCurve(history)
	return plots.Grid(2,
		plots.New("Training", "epoch", "validation MSE").Line(r.Name(), epochs, scores).LogY(),
		plots.New("Test error by frame", "frame", "MSE").Line(r.Name(), nil, r.ByFrame).
			VLine("end of the prefix", float64(r.Prefix)-0.5))
}

func monodeCurves(s experiment.Settings, set []series.Series, forecasts [][][]float64) plots.Picture {
	// Of many variables, the first and the last stand for all.
	variables := []int{0, set[0].Dim() - 1}[:min(2, set[0].Dim())]
	var panels []*plots.Figure
	for i, one := range set {
		for _, j := range variables {
			panels = append(panels, plots.New("Test series "+one.ID, "time", fmt.Sprint("variable ", j+1)).
				Points("observed", one.Times, one.Column(j), plots.Grey).
				Line(s.Name(), one.Times, latent.Column(forecasts[i], j), plots.Blue).
				VLine("end of the prefix", one.Times[s.Prefix-1]))
		}
	}
	return plots.Grid(len(variables), panels...)
}

func monodeFilms(s experiment.Settings, set []series.Series, forecasts [][][]float64) plots.Picture {
	const stride = 3
	everyThird := func(frames [][]float64) (kept [][]float64) {
		for i := 0; i < len(frames); i += stride {
			kept = append(kept, frames[i])
		}
		return kept
	}
	title := fmt.Sprintf("Every third frame of %d; the model saw the first %d", set[0].Len(), s.Prefix)
	grid := plots.Images(title, datasets.ImageSide, datasets.ImageSide)
	for i, one := range set {
		grid.Row("observed", everyThird(one.Values)...).Row(s.Name(), everyThird(forecasts[i])...)
	}
	return grid
}
