package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMonodeReportsAndDraws(t *testing.T) {
	out := filepath.Join(t.TempDir(), "new folder")
	code, stdout, stderr := run(t, "monode", "--data", "sinusoid", "--epochs", "1", "--out", out, "--json")
	var got struct {
		Prefix      int
		MSE         map[string]float64
		Reference   map[string]float64 `json:"mse_reference_protocol"`
		ForecastMSE float64            `json:"forecast_mse"`
		R2, Seconds *float64
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 {
		t.Fatalf("exit code %d, output %q, error %q: %v", code, stdout, stderr, err)
	}
	if got.Prefix != 50 || got.R2 == nil || got.Seconds == nil || min(got.MSE["50"], got.Reference["150"]) <= 0 {
		t.Errorf("got %s", stdout)
	}
	whole := (50*got.MSE["50"] + 100*got.ForecastMSE) / 150
	if whole < 0.999*got.MSE["150"] || whole > 1.001*got.MSE["150"] {
		t.Errorf("the prefix and the rest average to %g, but the error at 150 is %g", whole, got.MSE["150"])
	}
	if files, _ := filepath.Glob(filepath.Join(out, "*")); len(files) != 3 {
		t.Errorf("wrote %v, want three figures", files)
	}
}

func TestMonodeRefusesBadFlags(t *testing.T) {
	for line, want := range map[string]string{
		"": "sinusoid", "--data sine": "sinusoid", "--data ball --family sonode": "lsonode",
		"--data sinusoid --prefix 51": "50", "--data sinusoid --epochs 0": "--epochs",
	} {
		code, _, stderr := run(t, strings.Fields("monode "+line)...)
		if code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("monode %s: exit code %d, error %q", line, code, stderr)
		}
	}
	t.Setenv("ODELAB_DATA", t.TempDir())
	code, _, stderr := run(t, "monode", "--data", "digits")
	if code != 1 || !strings.Contains(stderr, "setup data mnist") {
		t.Errorf("without data: exit code %d, error %q", code, stderr)
	}
}

func TestMonodeTableAveragesSeeds(t *testing.T) {
	args := []string{"monode", "table"}
	for seed, mse := range []float64{1, 2} {
		args = append(args, filepath.Join(t.TempDir(), "run.json"))
		text := fmt.Sprintf(`{"data": "ball", "family": "node", "recipe": "best", "epochs": 9, "prefix": 10, "seed": %d,
			"mse": {"20": %g, "40": 4}}`, seed, mse)
		if err := os.WriteFile(args[len(args)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if code, stdout, stderr := run(t, args...); !strings.Contains(stdout, "| Mo-NODE | best | 9 | 2 | 10 | 1.5 / 4 |") {
		t.Errorf("exit code %d, output %q, error %q", code, stdout, stderr)
	}
}
