package main

import (
	"github.com/spf13/cobra"

	"github.com/odelab/odelab/sciml/table"
)

func newEvalCommand() *cobra.Command {
	var reading table.Options
	cmd := &cobra.Command{
		Use:   "eval MODEL DATA.csv",
		Short: "Score a model on a file, beside simple baselines",
		Long: `Hide observations from a model, and score its predictions of them beside simple baselines.

Interpolation hides every third time in turn. Forecast hides the second half of each
short series, and the future of many points along a long one. Rows that the model
was fitted on are left out; where that cannot be done, the result says so.`,
		Example: "  odelab eval trial.model new.csv --json",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, data, err := openModelAndData(cmd, args, reading)
			if err != nil {
				return err
			}
			evaluation, err := m.Evaluate(cmd.Context(), data.Series)
			if err != nil {
				return err
			}
			return printResult(cmd, evaluation)
		},
	}
	addTableFlags(cmd, &reading)
	addJSONFlag(cmd)
	return cmd
}
