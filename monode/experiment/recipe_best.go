package experiment

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/monode"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/sciml/train"
)

type bestRow struct {
	Latent                   int
	Sizes                    monode.Sizes
	Start, Window, Stride    int
	Random                   int
	Width, Features          int
	Field                    int
	FieldRest                []int
	Decoder                  []int
	Gate, Log, Learned, Tile bool
	GateDec                  bool
	Method                   string
	Step, Unit, Noise, Std   float64
	Rate, Clip, Decay, Speed float64
	Batch, Epochs            int
	Lengths                  []int
}

var bestRows = map[DataSet]bestRow{
	Sinusoid: {Latent: 4, Sizes: monode.Sizes{Dynamics: 4}, Start: 10, Window: 10, Stride: 2, Width: 48, Field: 32, Decoder: []int{16}, Gate: true,
		Method: "rk4", Step: 0.1, Unit: 2, Noise: 0.1, Std: 0.02, Rate: 0.01, Clip: 100, Speed: 3, Batch: 20, Epochs: 200, Lengths: []int{10, 20, 30, 40}},
	PredatorPrey: {Latent: 6, Sizes: monode.Sizes{Dynamics: 8}, Start: 20, Window: 30, Stride: 4, Width: 64, Field: 48, Decoder: []int{48, 48}, Gate: true, Log: true,
		Method: "rk4", Step: 0.3, Unit: 10, Noise: 0.05, Std: 0.02, Rate: 0.005, Clip: 100, Speed: 1, Batch: 20, Epochs: 200, Lengths: []int{30, 45, 60, 80, 100}},
	Ball: {Latent: 8, Sizes: monode.Sizes{Dynamics: 4}, Start: 5, Window: 5, Stride: 1, Width: 64, Features: 16, Field: 64, FieldRest: []int{64}, Decoder: []int{64, 128}, Gate: true,
		Method: "midpoint", Step: 0.1, Std: 0.05, Rate: 0.003, Clip: 100, Speed: 3, Batch: 20, Epochs: 40, Lengths: []int{5, 10, 15, 20}},
	Digits: {Latent: 4, Sizes: monode.Sizes{Static: 16}, Start: 1, Window: 1, Stride: 1, Width: 128, Features: 32, Field: 32, Decoder: []int{128, 256}, Gate: true,
		Method: "rk4", Step: 0.1, Std: 0.05, Rate: 0.003, Clip: 100, Speed: 3, Batch: 20, Epochs: 40, Lengths: []int{4, 8, 16}},
	Mocap: {Latent: 8, Sizes: monode.Sizes{Dynamics: 4, Static: 4}, Start: 5, Window: 10, Stride: 5, Width: 64, Field: 32, Decoder: []int{64, 64}, Gate: true,
		Method: "rk4", Step: 0.4, Unit: 10, Noise: 0.3, Std: 0.05, Rate: 0.005, Clip: 100, Speed: 1, Batch: 16, Epochs: 2000, Lengths: []int{20, 50, 90, 120}},
}

func bestPlan(s Settings) plan {
	r := bestRows[s.Data]
	shortest := min(s.Prefix, slices.Min(r.Lengths))
	r.Start, r.Window = min(r.Start, shortest), min(r.Window, shortest)
	mlp := nets.MLP(nets.SiLU, r.Width, r.Width)
	if r.Features > 0 {
		mlp = nets.MLP(nets.SiLU, r.Width)
	}
	read := mlp
	if r.Log {
		read = func(scope *model.Scope, x *Node, outputs int) *Node {
			return mlp(scope, AddScalar(Log(AddScalar(x, 0.05)), 0.7), outputs)
		}
	}
	start := monode.Flat(r.Start, read)
	pooled := monode.Embed(monode.Windows{Length: r.Window, Stride: r.Stride, Random: r.Random}.Mean(monode.Flat(r.Window, read)).Reader(r.Width/2), nets.MLP(nets.SiLU, r.Width))
	if r.Features > 0 {
		start = start.OfFeatures("frames", nets.MLP(nets.SiLU, r.Width), r.Features).First(r.Start)
		pooled = pooled.OfFeatures("frames", nets.MLP(nets.SiLU, r.Width), r.Features)
	}
	if s.Plain {
		r.Latent, r.Sizes, start = r.Latent+r.Sizes.Dynamics+r.Sizes.Static, monode.Sizes{}, start.Plus(pooled)
	}
	field := nets.MLP(nets.SiLU, append([]int{r.Field}, r.FieldRest...)...)
	if r.Gate {
		field = monode.Gated(r.Field, nets.MLP(nets.SiLU, r.FieldRest...))
	}
	decoder := nets.MLP(nets.SiLU, r.Decoder...)
	if r.GateDec {
		decoder = monode.Gated(r.Decoder[0], nets.MLP(nets.SiLU, r.Decoder[1:]...))
	}
	p := plan{
		model: latent.Model{
			LatentDim: r.Latent, Encoder: monode.Encoder(start, r.Std), Modulator: monode.Modulator(r.Sizes, pooled),
			Field: func(scope *model.Scope, x *Node, outputs int) *Node {
				return MulScalar(field(scope, x, outputs), r.Speed)
			},
			Decoder: decoder, Likelihood: latent.Gaussian{Std: r.Noise, Learned: r.Learned},
			Solver: ode.Options{Method: map[string]*ode.Method{"rk4": ode.RK4, "midpoint": ode.Midpoint, "euler": ode.Euler, "bosh3": ode.Bosh3}[r.Method], StepSize: r.Step},
		},
		options:    train.Options{Epochs: r.Epochs, BatchSize: r.Batch, LearningRate: r.Rate, Schedule: train.Cosine, ClipNorm: r.Clip, WeightDecay: r.Decay, ShardSize: 256},
		curriculum: monode.Curriculum{Lengths: r.Lengths, Tile: r.Tile}, unit: r.Unit,
	}
	if s.Data.IsImages() {
		p.model.Likelihood = latent.Bernoulli{}
	}
	return p
}
