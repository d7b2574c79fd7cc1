package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few names, each of which stands for a value.
type choice[T any] struct {
	name   string
	value  *T
	values map[string]T
}

// addChoiceFlag adds such a flag, with shell completion. An empty initial name leaves value as it is.
func addChoiceFlag[T any](cmd *cobra.Command, value *T, flag, initial string, values map[string]T, usage string) {
	c := &choice[T]{initial, value, values}
	if initial != "" {
		*value = values[initial]
	}
	cmd.Flags().Var(c, flag, usage)
	// This fails only for a flag that is missing, or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(c.names(), cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice[T]) names() []string { return slices.Sorted(maps.Keys(c.values)) }
func (c *choice[T]) String() string  { return c.name }
func (c *choice[T]) Type() string    { return strings.Join(c.names(), "|") }

func (c *choice[T]) Set(name string) error {
	value, ok := c.values[name]
	if !ok {
		return fmt.Errorf("it must be one of %s", strings.Join(c.names(), ", "))
	}
	c.name, *c.value = name, value
	return nil
}
