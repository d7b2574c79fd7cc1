package lab_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/internal/testbackend"
	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/lab"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/train"
)

// layers maps the layers of a reference state to their scopes.
var layers = map[string]string{
	"f0": "/field/0", "f1": "/field/1", "f2": "/field/2", "e": "/encoder/reader", "o": "/encoder/head/0",
	"d0": "/decoder/0", "d1": "/decoder/1",
}

// state is a moment of the lab in PyTorch: its data, weights and noise, with the loss
// and the gradient that torchdiffeq gives in float64 at a tolerance of 1e-9.
type state struct {
	arrays map[string]*tensors.Tensor
	store  *model.Store
	names  map[string]string // of each variable's array
}

func loadState(t testing.TB, path string) state {
	t.Helper()
	r, err := npz.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	s := state{map[string]*tensors.Tensor{}, model.NewStore(), map[string]string{}}
	for _, key := range r.Keys() {
		var flat []float32
		if err := r.Read(key, &flat); err != nil {
			t.Fatal(err)
		}
		s.arrays[key[:len(key)-len(".npy")]] = tensors.FromFlatDataAndDimensions(flat, r.Header(key).Descr.Shape...)
	}
	for layer, scope := range layers {
		for suffix, name := range map[string]string{"w": "/weights", "b": "/biases"} {
			s.store.VariableWithValue(scope+name, s.arrays[layer+suffix])
			s.names[scope+name] = layer + suffix
		}
	}
	return s
}

// TestAgreesWithPyTorch also checks the states in the folder that ODELAB_LAB_STATES names, if it is set.
func TestAgreesWithPyTorch(t *testing.T) {
	paths := []string{"testdata/lab-iter300.npz"}
	if folder := os.Getenv("ODELAB_LAB_STATES"); folder != "" {
		if paths, _ = filepath.Glob(filepath.Join(folder, "*.npz")); len(paths) == 0 {
			t.Fatalf("there are no states in %s", folder)
		}
	}
	for _, path := range paths {
		for name, adjust := range map[string]func(*ode.Options){
			"joint":      func(*ode.Options) {},
			"per sample": func(o *ode.Options) { o.Joint = false },
		} {
			t.Run(filepath.Base(path)+" "+name, func(t *testing.T) {
				m := lab.Model()
				adjust(&m.Solver)
				lossError, gradientError := compare(t, loadState(t, path), m)
				t.Logf("relative errors: loss %.1e, gradient %.1e", lossError, gradientError)
				if !(lossError <= 1e-4 && gradientError <= 1e-3) {
					t.Error("want at most 1e-4 and 1e-3")
				}
			})
		}
	}
}

func compare(t *testing.T, s state, m latent.Model) (lossError, gradientError float64) {
	t.Helper()
	var order []string
	got, err := model.CallOnceN(testbackend.Get(t), s.store, func(scope *model.Scope, x, times, noise *Node) []*Node {
		batch := series.Batch{Times: InsertAxes(times, 0), Values: x}
		loss := ReduceAllMean(m.LossWithNoise(scope, batch, train.Step{}, latent.Objective{}, InsertAxes(noise, 0)).Loss)
		var weights []*Node
		for v := range scope.IterVariables() {
			weights, order = append(weights, v.NodeValue(x)), append(order, s.names[v.Path()])
		}
		return append(autodiff.Gradient(loss, weights...), loss)
	}, s.arrays["x"], s.arrays["ts"], s.arrays["eps"])
	if err != nil {
		t.Fatal(err)
	}
	if len(order) != 2*len(layers) {
		t.Fatalf("the model's variables are %q", order)
	}
	var distance, size float64
	for i, name := range order {
		want := tensors.MustCopyFlatData[float32](s.arrays["g_"+name])
		for j, partial := range tensors.MustCopyFlatData[float32](got[i]) {
			distance, size = math.Hypot(distance, float64(partial-want[j])), math.Hypot(size, float64(want[j]))
		}
	}
	loss := tensors.ToScalar[float32](got[len(order)]) / tensors.ToScalar[float32](s.arrays["loss"])
	return math.Abs(float64(loss) - 1), distance / size
}
