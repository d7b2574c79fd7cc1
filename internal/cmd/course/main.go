// Course is the instructor's tool behind "make exercises", "make check-exercises", "make bundle" and "make grade".
// Run it in the checkout's root.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/odelab/odelab/internal/course"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := newCommand(course.New(".")).ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand(c *course.Course) *cobra.Command {
	root := &cobra.Command{Use: "course", SilenceUsage: true}
	root.AddCommand(&cobra.Command{
		Use: "generate", Short: "Write the students' notebooks", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			fmt.Println("Generating", len(c.Names()), "exercises")
			return c.Generate()
		},
	}, &cobra.Command{
		Use: "check [NAME...]", Short: "Check that exercises are current, solutions pass and stubs fail",
		RunE: func(cmd *cobra.Command, names []string) error { return check(cmd.Context(), c, names) },
	}, &cobra.Command{
		Use: "bundle ZIP", Short: "Write the course without its solutions", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			fmt.Println("Writing", args[0])
			return c.Bundle(cmd.Context(), args[0])
		},
	}, &cobra.Command{
		Use: "grade NOTEBOOK", Short: "Run a student's code against the original checks", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return grade(cmd.Context(), c, args[0]) },
	})
	return root
}

func check(ctx context.Context, c *course.Course, names []string) error {
	if err := c.CheckCurrent(); err != nil {
		return err
	}
	if len(names) == 0 {
		names = c.Names()
	}
	for _, name := range names {
		fmt.Println("Checking", name)
		if err := c.Check(ctx, name); err != nil {
			return err
		}
	}
	fmt.Println("Exercises checked:", len(names))
	return nil
}

func grade(ctx context.Context, c *course.Course, path string) error {
	if path == "" {
		return errors.New("name the notebook: make grade FILE=PATH")
	}
	report, err := c.Grade(ctx, path)
	if err != nil {
		return err
	}
	fmt.Println(report)
	if report.Passed() < len(report.Checks) {
		return errors.New("some checks failed")
	}
	return nil
}
