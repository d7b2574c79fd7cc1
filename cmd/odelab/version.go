package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// version is set by "make build" and "make dist".
var version = "dev"

type versionResult struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Backend  string `json:"backend,omitempty"`
}

func (v versionResult) String() string {
	return fmt.Sprintf("odelab %s (%s, %s)", v.Version, v.Go, v.Platform)
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version, and the backend that would be used",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The version matters most in a report of a broken backend, so that is no failure here.
			choice, err := chooseBackend(cmd)
			if err != nil {
				cmd.PrintErrln("no backend:", err)
			}
			return printResult(cmd, versionResult{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, choice.Name})
		},
	}
	addJSONFlag(cmd)
	return cmd
}
