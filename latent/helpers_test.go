package latent_test

import (
	"math"
	"testing"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/internal/testbackend"
	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/sciml/series"
)

var nan = math.NaN()

// linear is a model with no weights and a closed form: q(z₀) = N(mean, std²), z' = rate·z, and x = z + noise.
func linear(mean, std, rate, noise float64) latent.Model {
	return latent.Model{
		LatentDim: 1,
		Encoder: func(_ *model.Scope, batch series.Batch, _ int) latent.Normal {
			zeros := nets.ZeroState(batch.Values, 1)
			return latent.Normal{Mean: AddScalar(zeros, mean), LogVar: AddScalar(zeros, 2*math.Log(std))}
		},
		Field:      func(_ *model.Scope, z *Node, _ int) *Node { return MulScalar(z, rate) },
		Decoder:    func(_ *model.Scope, z *Node, _ int) *Node { return z },
		Likelihood: latent.Gaussian{Std: noise},
	}
}

func small(read latent.Reader) latent.Model {
	return latent.Model{
		LatentDim: 3, Encoder: latent.Encode(read, nets.MLP(nets.Linear)),
		Field: nets.MLP(nets.ELU, 8), Decoder: nets.MLP(nets.ReLU, 8), Likelihood: latent.Gaussian{Std: 0.3, Learned: true},
	}
}

var odernn = latent.ODERNN{Hidden: 8, Field: nets.MLP(nets.Tanh, 8)}

func oneVariable(times []float64, values ...float64) series.Series {
	return series.Series{Times: times, Values: series.Rows(values, 1)}
}

// evaluate returns each node's value, flat.
func evaluate(t *testing.T, build func(scope *model.Scope, g *Graph) []*Node) [][]float64 {
	t.Helper()
	results, err := model.CallOnceN(testbackend.Get(t), model.NewStore(), build)
	if err != nil {
		t.Fatal(err)
	}
	values := make([][]float64, len(results))
	for i, result := range results {
		for _, v := range tensors.MustCopyFlatData[float32](result) {
			values[i] = append(values[i], float64(v))
		}
	}
	return values
}

func near(t *testing.T, what string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i]))) {
			t.Errorf("%s[%d] = %.8g, want %.8g within %g", what, i, got[i], want[i], tolerance)
		}
	}
}
