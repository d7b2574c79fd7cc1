package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPhysioNetFromDownloadToReport(t *testing.T) {
	mirror := serveStays(t)
	code, _, stderr := run(t, "physionet")
	if code != exitFailure || !strings.Contains(stderr, "odelab setup data physionet") {
		t.Errorf("without data: exit code %d, error %q", code, stderr)
	}
	if code, _, stderr := run(t, "setup", "data", "physionet", "--mirror", mirror); code != 0 {
		t.Fatal(stderr)
	}

	code, stdout, stderr := run(t, "physionet", "--test", "set-b", "--epochs", "15", "--json")
	var got struct {
		AUC           float64 `json:"auc"`
		Interpolation float64 `json:"interpolation_mse"`
		Extrapolation float64 `json:"extrapolation_mse"`
		Paper         float64 `json:"paper_interpolation_mse"`
		TestStays     int     `json:"test_stays"`
	}
	if err := json.Unmarshal([]byte(stdout), &got); code != 0 || err != nil {
		t.Fatalf("exit code %d, output %q, error %q: %v", code, stdout, stderr, err)
	}
	// The pulse tells the outcome. It is standardised, so a model that had learned nothing would have errors near 1.
	if got.TestStays != 20 || got.AUC != 1 || min(got.Interpolation, got.Extrapolation, got.Paper) <= 0 ||
		max(got.Interpolation, got.Extrapolation) > 0.85 {
		t.Errorf("got %s", stdout)
	}

	code, stdout, stderr = run(t, "physionet", "--epochs", "1")
	if code != 0 || !strings.Contains(stdout, "trained on 32 stays, tested on 8") ||
		!strings.Contains(stdout, "Rubanova") {
		t.Errorf("exit code %d, output %q, error %q", code, stdout, stderr)
	}
}

func TestPhysioNetRefusesBadFlags(t *testing.T) {
	for flag, value := range map[string]string{"--train": "set-c", "--test": "b", "--epochs": "0"} {
		if code, _, stderr := run(t, "physionet", flag, value); code != exitUsage || !strings.Contains(stderr, flag) {
			t.Errorf("%s %s: exit code %d, error %q", flag, value, code, stderr)
		}
	}
}
