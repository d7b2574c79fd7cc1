// Odelab trains and uses latent and modulated neural ODEs from the command line. "odelab help" lists its commands.
//
// Results go to standard output; progress and errors go to standard error. The exit code is 0 for success, 1 for a
// failure, 2 for a mistake in the command line and 130 after Ctrl-C.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // The first Ctrl-C lets a command save its work; a second one ends it at once.
	os.Exit(execute(ctx, newRootCommand(), os.Args[1:], os.Stdout, os.Stderr))
}

// usageError is a mistake in the command line that a command finds itself.
type usageError struct{ error }

// usageErrorf returns an error that exits with code 2, such as one for a flag's value that is out of range.
func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	root.SetArgs(append([]string{}, args...)) // For nil, cobra would read os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.InitDefaultCompletionCmd()
	started := false
	prepare(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(stderr, "odelab:", err)
	}
	switch {
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "odelab: interrupted")
		return exitInterrupted
	case err == nil:
		return 0
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(stderr, "Run %q for usage.\n", cmd.CommandPath()+" --help")
		return exitUsage
	}
	return exitFailure
}

// prepare makes every command set started when its work begins: cobra's own errors about flags and arguments have no
// type to tell them by, but they all come before that. It also makes a group of commands refuse an unknown one.
func prepare(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		prepare(sub, started)
	}
}
