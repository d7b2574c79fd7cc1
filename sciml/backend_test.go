package sciml

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute"
)

func TestChoiceFollowsTheOrder(t *testing.T) {
	const goDefaults = "go:ops_sequential,activation_arena=false"
	for _, c := range []struct {
		requested    string
		simd         bool
		plugins      []string
		config, name string
		hint         bool
	}{
		{"go", true, []string{"cuda"}, goDefaults, "go", false},
		{"go:parallelism=1", false, []string{"cpu"}, goDefaults + ",parallelism=1", "go", true},
		{"", true, []string{"cpu", "cuda"}, "xla:cuda,tf32=false", "xla:cuda", false},
		{"", false, []string{"rocm"}, "xla:rocm,tf32=false", "xla:rocm", false},
		{"", true, []string{"cpu"}, goDefaults, "go", false},
		{"", false, []string{"cpu"}, "xla:cpu,tf32=false", "xla:cpu", false},
		{"", false, nil, goDefaults, "go", true},
		{"xla", true, nil, "xla:,tf32=false", "xla", false},
		{"stablehlo:cuda,preallocate", true, nil, "stablehlo:cuda,preallocate,tf32=false", "stablehlo:cuda", false},
		{"xla:/tf32/plugin.so", true, nil, "xla:/tf32/plugin.so,tf32=false", "xla:/tf32/plugin.so", false},
		{"xla:cuda,tf32=true", true, nil, "xla:cuda,tf32=true", "xla:cuda", false},
		{"xla:cuda,tf32", true, nil, "xla:cuda,tf32", "xla:cuda", false},
		{"xla:cuda,notf32", true, nil, "xla:cuda,notf32", "xla:cuda", false},
	} {
		var opened string
		var hints strings.Builder
		choice, err := machine{
			requested: c.requested, simd: c.simd, xla: true, hints: &hints,
			hasPlugin: func(name string) bool { return slices.Contains(c.plugins, name) },
			open: func(config string) (compute.Backend, error) {
				opened = config
				return struct{ compute.Backend }{}, nil
			},
		}.choose()
		if err != nil || opened != c.config || choice.Name != c.name || choice.Reason == "" {
			t.Errorf("%+v: opened %q as %v, error %v", c, opened, choice, err)
		}
		if want := map[bool]string{true: simdHint + "\n"}[c.hint]; hints.String() != want {
			t.Errorf("%+v: printed %q, want %q", c, hints.String(), want)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	missing := func(string) (compute.Backend, error) { return nil, errors.New("no plugins found") }
	for want, m := range map[string]machine{
		"built without XLA": {requested: "xla:cpu"},
		"odelab setup xla":  {requested: "xla:cpu", xla: true, open: missing},
		`"gpu"`:             {requested: "gpu", open: compute.NewWithConfig},
		"turbo":             {requested: "go:turbo", open: compute.NewWithConfig},
	} {
		if _, err := m.choose(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("GOMLX_BACKEND=%s: got %v, want an error with %q", m.requested, err, want)
		}
	}
}

func TestOneBackendPerProcess(t *testing.T) {
	first, err := Backend()
	if err != nil {
		t.Fatal(err)
	}
	if second, _ := Backend(); first != second {
		t.Error("two calls gave two backends")
	}
}
