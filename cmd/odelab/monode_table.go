package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/odelab/odelab/monode/experiment"
)

func newMonodeTableCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "table FILE...",
		Short:   "Print saved --json results as Markdown tables, with the mean over seeds",
		Example: "  odelab monode table out/results/*.json",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			results := make([]monodeResult, len(paths))
			for i, path := range paths {
				text, err := os.ReadFile(path)
				if err != nil {
					return err
				}
				if err := json.Unmarshal(text, &results[i]); err != nil || len(results[i].MSE) == 0 {
					return fmt.Errorf(`%s is not the output of "odelab monode --json"`, path)
				}
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), monodeTables(results))
			return err
		},
	}
}

// monodeSeeds are runs that differ only in their seed.
type monodeSeeds []monodeResult

func groupBySettings(results []monodeResult) (groups []monodeSeeds) {
	index := map[experiment.Settings]int{}
	for _, r := range results {
		r.Seed = 0
		if _, isKnown := index[r.Settings]; !isKnown {
			index[r.Settings], groups = len(groups), append(groups, nil)
		}
		groups[index[r.Settings]] = append(groups[index[r.Settings]], r)
	}
	slices.SortStableFunc(groups, func(a, b monodeSeeds) int {
		family := func(g monodeSeeds) int { return slices.Index(experiment.Families(), g[0].Family) }
		return cmp.Or(cmp.Compare(a[0].Recipe, b[0].Recipe), cmp.Compare(family(a), family(b)),
			cmp.Compare(len(a[0].Name()), len(b[0].Name())), cmp.Compare(a[0].Epochs, b[0].Epochs))
	})
	return groups
}

func monodeTables(results []monodeResult) string {
	var text strings.Builder
	for _, data := range experiment.DataSets() {
		isOther := func(r monodeResult) bool { return r.Data != data }
		groups := groupBySettings(slices.DeleteFunc(slices.Clone(results), isOther))
		if len(groups) == 0 {
			continue
		}
		writeMonodeTable(&text, string(data), groups, func(r monodeResult) experiment.Errors { return r.Errors })
		if !slices.ContainsFunc(slices.Concat(groups...), func(r monodeResult) bool { return r.Unseen == nil }) {
			writeMonodeTable(&text, string(data)+", a person not trained on", groups,
				func(r monodeResult) experiment.Errors { return *r.Unseen })
		}
	}
	return text.String()
}

func writeMonodeTable(
	text *strings.Builder, title string, groups []monodeSeeds, of func(monodeResult) experiment.Errors,
) {
	first := of(groups[0][0])
	fmt.Fprintf(text, "**%s.** The mean frame scores %s.\n\n", title, byHorizon(first.MeanFrameMSE))
	fmt.Fprintf(text, "| Model | Recipe | Epochs | Seeds | Frames seen | MSE at %s | After the prefix | "+
		"Reference protocol | R², MLP / linear |\n|---|---|--:|--:|--:|---|--:|---|---|\n", horizons(first.MSE))
	for _, seeds := range groups {
		mse, reference, share := map[int]float64{}, map[int]float64{}, 1/float64(len(seeds))
		var forecast, r2, r2Linear float64
		for _, r := range seeds {
			for horizon, value := range of(r).MSE {
				mse[horizon] += share * value
				reference[horizon] += share * of(r).ReferenceMSE[horizon]
			}
			forecast += share * of(r).ForecastMSE
			if r.R2 != nil && r.R2Linear != nil {
				r2, r2Linear = r2+share*(*r.R2), r2Linear+share*(*r.R2Linear)
			}
		}
		r, recovery := seeds[0], ""
		if r.R2 != nil {
			recovery = fmt.Sprintf("%.3f / %.3f", r2, r2Linear)
		}
		fmt.Fprintf(text, "| %s | %s | %d | %d | %d | %s | %.3g | %s | %s |\n",
			r.Name(), r.Recipe, r.Epochs, len(seeds), r.Prefix, byHorizon(mse), forecast, byHorizon(reference), recovery)
	}
	text.WriteString("\n")
}
