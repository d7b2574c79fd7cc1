package experiment

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/monode"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/train"
)

// bestRow is one data set's settings, chosen on validation series. What matters most is a small state: with two
// dimensions and the rest in the modulators, an orbit can hardly fail to close.
type bestRow struct {
	// latent is the size of the modulated model's state, or of each of its halves.
	latent int
	sizes  monode.Sizes
	// start is the number of frames that z₀ is read from.
	start   int
	windows monode.Windows
	// width is that of the networks that read, and field that of the field's gate.
	width, field    int
	deeper, decoder []int
	// features is the size to which each image is reduced before it is read.
	features int
	// unit divides the values, noise is their deviation in that unit, and speed scales the field.
	unit, noise, speed float64
	method             *ode.Method
	rate, decay        float64
	batch, epochs      int
	// crops are the curriculum's lengths, and scored its numbers of frames to score. Growing the latter is the safer:
	// on a crop of one window, the modulators can hold the phase.
	crops, scored []int
	paces         []float64
}

var bestRows = map[DataSet]bestRow{
	Sinusoid: {
		latent: 2, sizes: monode.Sizes{Dynamics: 4, Static: 2}, start: 10, windows: monode.Windows{Length: 10, Stride: 2},
		width: 48, field: 32, decoder: []int{16}, unit: 2, noise: 0.05, speed: 3, method: ode.RK4,
		rate: 0.01, decay: 0.02, batch: 20, epochs: 250, crops: []int{40}, scored: []int{5, 10, 20, 30, 40},
	},
	PredatorPrey: {
		latent: 2, sizes: monode.Sizes{Dynamics: 3, Static: 3}, start: 16, windows: monode.Windows{Length: 30, Stride: 4},
		width: 64, field: 32, decoder: []int{48, 48}, unit: 10, noise: 0.02, speed: 1, method: ode.Midpoint,
		rate: 0.005, decay: 0.02, batch: 20, epochs: 600, crops: []int{30, 50, 70, 90, 90},
	},
	Ball: {
		latent: 6, sizes: monode.Sizes{Dynamics: 1}, start: 5, windows: monode.Windows{Length: 5},
		width: 64, features: 16, field: 64, deeper: []int{64}, decoder: []int{64, 64}, speed: 3, method: ode.Midpoint,
		rate: 0.006, decay: 0.02, batch: 20, epochs: 120, crops: []int{12, 12, 14, 16, 18}, scored: []int{5, 8, 12, 16, 18},
	},
	Digits: {
		latent: 6, sizes: monode.Sizes{Static: 16}, start: 1, windows: monode.Windows{Length: 1},
		width: 128, features: 32, field: 32, decoder: []int{128, 256}, speed: 2, method: ode.Midpoint,
		rate: 0.004, batch: 20, epochs: 60, crops: []int{16}, scored: []int{2, 4, 8, 8, 16},
	},
	Mocap: {
		latent: 2, sizes: monode.Sizes{Dynamics: 2, Static: 4}, start: 2, windows: monode.Windows{Length: 6, Stride: 4},
		width: 32, field: 32, decoder: []int{64}, unit: 10, noise: 0.3, speed: 0.4, method: ode.Midpoint,
		rate: 0.005, decay: 0.1, batch: 16, epochs: 200, crops: []int{90}, scored: []int{8, 20, 40, 60, 90},
		// The training walks have almost one pace, from which d could learn nothing of others.
		paces: []float64{0.8, 0.85, 0.9, 0.95, 1, 1.07, 1.14, 1.2},
	},
}

func bestPlan(s Settings) plan {
	row := bestRows[s.Data]
	start, pooled := row.embeddings(s)
	if s.Family != NODE {
		row.speed *= row.speed // The field is an acceleration.
		row.latent *= 2
	}
	if s.Plain {
		// The same networks read the same frames, and all that they find goes into z₀.
		row.latent += row.sizes.Dynamics + row.sizes.Static
		row.sizes, start = monode.Sizes{}, start.Plus(pooled)
	}
	if s.Family != NODE {
		row.latent += row.latent % 2
	}
	field := monode.Gated(row.field, nets.MLP(nets.SiLU, row.deeper...))
	p := plan{
		model: latent.Model{
			LatentDim: row.latent, Encoder: monode.Encoder(start, 0.02), Modulator: monode.Modulator(row.sizes, pooled),
			Field: func(scope *model.Scope, x *Node, outputs int) *Node {
				return MulScalar(field(scope, x, outputs), row.speed)
			},
			Decoder: nets.MLP(nets.SiLU, row.decoder...), Likelihood: latent.Gaussian{Std: row.noise},
			Solver: ode.Options{Method: row.method, StepSize: datasets.FrameStep},
		},
		options: train.Options{
			Epochs: row.epochs, LearningRate: row.rate, Schedule: train.Cosine, ClipNorm: 100, WeightDecay: row.decay,
			BatchSize: row.batch, ShardSize: row.batch, // Too small a batch to gain from a second core.
		},
		curriculum: monode.Curriculum{Lengths: row.crops}, unit: row.unit, paces: row.paces,
	}
	for _, frames := range row.scored {
		p.stages = append(p.stages, stage{scored: frames})
	}
	if s.Data.IsImages() {
		p.model.Likelihood = latent.Bernoulli{}
	}
	return p
}

// embeddings returns the networks that read the first frames, and all windows of the prefix.
func (row bestRow) embeddings(s Settings) (start, pooled monode.Embedding) {
	shortest := min(s.Prefix, slices.Min(row.crops))
	frames, windows := min(row.start, shortest), row.windows
	windows.Length = min(windows.Length, shortest)
	shallow, read := nets.MLP(nets.SiLU, row.width), nets.MLP(nets.SiLU, row.width, row.width)
	switch {
	case s.Data == PredatorPrey:
		read = ofLogarithm(read)
	case s.Data.IsImages():
		read = shallow
	}
	start = monode.Flat(frames, read)
	pooled = monode.Embed(windows.Mean(monode.Flat(windows.Length, read)).Reader(row.width/2), shallow)
	if s.Data.IsImages() {
		return start.OfFeatures("frames", shallow, row.features).First(frames),
			pooled.OfFeatures("frames", shallow, row.features)
	}
	return start, pooled
}

// ofLogarithm gives a network the logarithm of populations, roughly centred, in which their cycles are far smoother.
func ofLogarithm(network nets.Network) nets.Network {
	return func(scope *model.Scope, x *Node, outputs int) *Node {
		return network(scope, AddScalar(Log(AddScalar(x, 0.05)), 0.7), outputs)
	}
}
