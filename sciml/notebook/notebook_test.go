package notebook

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestCurveIsThrottledAndKeepsItsLastFrame(t *testing.T) {
	var frames [][]byte
	ids := map[string]bool{}
	original := send
	send = func(png []byte, id string) { frames, ids[id] = append(frames, png), true }
	defer func() { send = original }()

	synctest.Test(t, func(t *testing.T) {
		curve := NewCurve("Training", "loss")
		for step := range 250 {
			curve.Add(step, float64(100-step))
			time.Sleep(10 * time.Millisecond)
		}
		if err := curve.Close(); err != nil {
			t.Fatal(err)
		}
		if len(frames) != 4 || len(ids) != 1 || ids[""] {
			t.Fatalf("got %d frames under the ids %v, want one id and frames at 0, 1, 2 and 2.5 s", len(frames), ids)
		}
		if whole, err := curve.Figure().PNG(); err != nil || !bytes.Equal(frames[3], whole) {
			t.Errorf("the last frame is not the whole curve (%v)", err)
		}
	})
}

func TestBudget(t *testing.T) {
	for value, want := range map[string]int{"": 1500, "0": 1500, "1": 20} {
		t.Setenv("ODELAB_QUICK", value)
		if got := Budget(1500, 20); got != want {
			t.Errorf("ODELAB_QUICK=%s: got %d, want %d", value, got, want)
		}
	}
}

func TestPath(t *testing.T) {
	t.Chdir(t.TempDir())
	for value, folder := range map[string]string{"": "models", "elsewhere": "elsewhere"} {
		t.Setenv("ODELAB_MODELS", value)
		path, err := Path("lab.model")
		if err != nil || path != filepath.Join(folder, "lab.model") {
			t.Fatalf("got %q, %v", path, err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Error(err)
		}
	}
	if path, err := Path("../lab.model"); err == nil {
		t.Errorf("a name outside the folder gave %q", path)
	}
}
