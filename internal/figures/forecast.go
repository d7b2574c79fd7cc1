package figures

import (
	"context"
	"fmt"
	"slices"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/sciml/forecast"
	"github.com/odelab/odelab/sciml/plots"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/table"
)

// Forecast draws the given variables of each series, with the model's prediction up to ahead past the series' end.
// Of a long series it draws the last five windows.
func Forecast(
	ctx context.Context, m *forecast.Model, layout table.Layout, set []series.Series, variables []int, ahead float64,
) (*plots.Panels, error) {
	const windows, points = 5, 256
	ends, err := forecast.Ahead(set, []float64{0, ahead})
	if err != nil {
		return nil, err
	}
	times := make([][]float64, len(set))
	for i, s := range set {
		from := max(s.Times[0], ends[i][0]-windows*m.Window())
		for j := range points {
			times[i] = append(times[i], from+(ends[i][1]-from)*float64(j)/(points-1))
		}
	}
	predictions, err := m.Predict(ctx, set, times...)
	if err != nil {
		return nil, err
	}
	var panels []*plots.Figure
	for i, p := range predictions {
		shown := set[i].Filter(func(row int) bool { return set[i].Times[row] >= p.Times[0] })
		label, place := timeAxis(layout, p.Times[0], p.Times[points-1])
		for _, v := range variables {
			legend := make([]string, 3)
			if panels == nil {
				legend = []string{"90% interval", "mean", "observed"}
			}
			title, name := fmt.Sprintf("series %.30s", p.ID), fmt.Sprintf("%.20s", layout.Variables[v])
			panels = append(panels, plots.New(title, label, name).
				Band(legend[0], place(p.Times), latent.Column(p.Lower, v), latent.Column(p.Upper, v), plots.Blue).
				Line(legend[1], place(p.Times), latent.Column(p.Mean, v), plots.Blue).
				Points(legend[2], place(shown.Times), shown.Column(v), plots.Black))
		}
	}
	columns := 3
	if len(variables) == 2 || len(panels) == 4 {
		columns = 2
	}
	return plots.Grid(columns, panels...), nil
}

// timeAxis returns the axis' label, and a function that places times on it. Dates count from the first one drawn.
func timeAxis(layout table.Layout, from, to float64) (label string, place func([]float64) []float64) {
	if !layout.Clock.Dates {
		return layout.Time, slices.Clone
	}
	name, unit := "days", 86400.0
	if to-from < 3*unit {
		name, unit = "hours", 3600
	}
	return name + " since " + layout.Clock.Format(from), func(times []float64) []float64 {
		placed := make([]float64, len(times))
		for i, t := range times {
			placed[i] = (t - from) / unit
		}
		return placed
	}
}
