package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/odelab/odelab/sciml"
)

// run runs one odelab command line in this process.
func run(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	return runCommand(t.Context(), newRootCommand(), args...)
}

func runCommand(ctx context.Context, root *cobra.Command, args ...string) (code int, stdout, stderr string) {
	var out, log strings.Builder
	code = execute(ctx, root, args, &out, &log)
	return code, out.String(), log.String()
}

func TestHelpAndCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"": "Examples:", "help setup": "xla", "setup": "xla", "setup xla --help": "Examples:",
		"--version": version, "completion bash": "bash completion", "__complete ver": "version",
	} {
		if code, stdout, _ := run(t, strings.Fields(line)...); code != 0 || !strings.Contains(stdout, want) {
			t.Errorf("odelab %s: exit code %d, want 0 and %q in:\n%s", line, code, want, stdout)
		}
	}
}

func TestUsageMistakesExitWithTwo(t *testing.T) {
	for _, line := range []string{"nope", "--nope", "setup nope", "version nope", "completion nope"} {
		code, stdout, stderr := run(t, strings.Fields(line)...)
		if code != exitUsage || stdout != "" || !strings.Contains(stderr, "nope") || !strings.Contains(stderr, "--help") {
			t.Errorf("odelab %s: exit code %d, output %q, error %q", line, code, stdout, stderr)
		}
	}
}

func TestExitCodeFollowsTheError(t *testing.T) {
	for _, c := range []struct {
		err       error
		interrupt bool
		want      int
	}{
		{nil, false, 0},
		{errors.New("disk full"), false, 1},
		{fmt.Errorf("flags: %w", usageErrorf("too few")), false, 2},
		{nil, true, 130},
		{errors.New("could not save"), true, 130},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		code, _, stderr := runCommand(ctx, &cobra.Command{RunE: func(*cobra.Command, []string) error {
			if c.interrupt {
				cancel()
			}
			return c.err
		}})
		cancel()
		if code != c.want || c.err != nil && !strings.Contains(stderr, c.err.Error()) {
			t.Errorf("%+v: exit code %d, error %q", c, code, stderr)
		}
	}
}

func TestJSONIsAloneOnStandardOutput(t *testing.T) {
	code, stdout, stderr := run(t, "version", "--json")
	var got map[string]string
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 {
		t.Fatalf("exit code %d, output %q: %v", code, stdout, err)
	}
	if got["version"] != version || got["backend"] == "" || !strings.Contains(stderr, "backend: "+got["backend"]) {
		t.Errorf("got %v and %q", got, stderr)
	}
}

func TestSetupXLADownloadsOnlyWhatItCanUse(t *testing.T) {
	downloaded := false
	code, stdout, stderr := runCommand(t.Context(), newSetupXLACommand(func(context.Context) (string, error) {
		downloaded = true
		return "some/folder", nil
	}))
	want := "built without XLA"
	if sciml.BuiltWithXLA {
		want = "some/folder"
	}
	if downloaded != sciml.BuiltWithXLA || (code == 0) != downloaded || !strings.Contains(stdout+stderr, want) {
		t.Errorf("downloaded %v, exit code %d, output %q, error %q", downloaded, code, stdout, stderr)
	}
}
