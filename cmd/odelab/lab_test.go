package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLabPrintsJSONAndWritesFigures(t *testing.T) {
	for _, recipe := range []string{"lab", "best"} {
		out := filepath.Join(t.TempDir(), "new folder")
		code, stdout, stderr := run(t, "lab", "--iters", "2", "--recipe", recipe, "--out", out, "--json")
		var result map[string]json.RawMessage
		if err := json.Unmarshal([]byte(stdout), &result); code != 0 || err != nil {
			t.Fatal(code, err, stderr)
		}
		for _, key := range []string{"neg_elbo", "heldout_neg_elbo", "rmse_extrapolation", "backend", "seconds"} {
			if result[key] == nil {
				t.Errorf("%s is missing from %s", key, stdout)
			}
		}
		files, _ := os.ReadDir(out)
		if len(files) != 4 || files[0].Name() != "data.png" {
			t.Errorf("the folder holds %v", files)
		}
	}
}

func TestLabRefusesBadFlags(t *testing.T) {
	for want, args := range map[string][]string{
		"at least 1": {"--iters", "0"}, "one of best, lab": {"--recipe", "worst"},
	} {
		if code, _, stderr := run(
			t,
			append([]string{"lab"}, args...)...); code != exitUsage ||
			!strings.Contains(stderr, want) {
			t.Errorf("%v: exit code %d, %s", args, code, stderr)
		}
	}
}
