package experiment

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/monode"
	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/series"
	"github.com/odelab/odelab/sciml/train"
)

// paperRow is one data set's settings in the authors' code (github.com/IlzeAmandaA/MoNODE, a1330a7).
type paperRow struct {
	// latent is the modulated model's state; the plain model's is larger by the modulators.
	latent int
	sizes  monode.Sizes
	// start and plainStart are the frames that z₀ is read from, and window those of the modulator's windows.
	start, plainStart, window int
	hidden, batch, epochs     int
	stages, secondOrderStages int
}

var paperRows = map[DataSet]paperRow{
	Sinusoid:     {4, monode.Sizes{Dynamics: 4}, 3, 10, 10, 100, 10, 600, 10, 4},
	PredatorPrey: {8, monode.Sizes{Dynamics: 8}, 8, 40, 40, 100, 20, 1500, 10, 2},
	Ball:         {8, monode.Sizes{Dynamics: 4}, 5, 5, 5, 100, 25, 200, 1, 1},
	Digits:       {16, monode.Sizes{Static: 16}, 5, 5, 15, 100, 25, 400, 1, 1},
	Mocap:        {8, monode.Sizes{Dynamics: 8, Static: 8}, 75, 75, 75, 128, 10, 2000, 3, 3},
}

// paperWindows is the number of random windows that a training step's modulator averages.
const paperWindows = 5

// paperPlan is the authors' recipe. Where they did not run a family on a data set, it takes the NODE's settings.
func paperPlan(s Settings) plan {
	row := paperRows[s.Data].adjusted(s)
	start, modulator := row.embeddings(s)
	p := plan{
		model: latent.Model{
			LatentDim: row.latent, Encoder: monode.Encoder(start, math.Ln2), Modulator: monode.Modulator(row.sizes, modulator),
			Field: nets.MLP(nets.Softplus, row.hidden, row.hidden), Decoder: nets.MLP(nets.ReLU, row.hidden, row.hidden),
			Likelihood: latent.Gaussian{Std: math.Ln2, Learned: true},
			Solver:     ode.Options{Method: ode.RK38, StepSize: datasets.FrameStep},
		},
		options:    train.Options{Epochs: row.epochs, BatchSize: row.batch, LearningRate: 0.002, ValidateEvery: 1},
		curriculum: monode.Curriculum{Tile: true}, stages: []stage{{draws: 1}, {draws: 5}}, seesAll: true,
	}
	for i := range row.stages {
		p.curriculum.Lengths = append(p.curriculum.Lengths, protocols[s.Data].Length/row.stages*(i+1))
	}
	if !s.Data.IsImages() {
		p.options.ShardSize = row.batch * row.stages // The whole batch: in halves it takes a third more work.
	}
	switch s.Data {
	case Ball:
		p.model.Decoder, p.model.Likelihood = monode.ConvDecoder(8), latent.Bernoulli{}
	case Digits:
		p.model.Decoder, p.model.Likelihood, p.options.LearningRate = monode.ConvDecoder(16), latent.Bernoulli{}, 0.001
	case Mocap:
		p.model.Solver.Method = ode.Euler
	}
	if s.Family == SONODE {
		// It starts at a point, so there is nothing to draw. With a fixed deviation the loss is the squared error.
		p.stages = nil
		p.model.Field, p.model.Likelihood = nets.MLP(nets.ELU, row.hidden, row.hidden), latent.Gaussian{Std: math.Sqrt(0.5)}
	}
	return p
}

func (row paperRow) adjusted(s Settings) paperRow {
	switch {
	case s.Plain:
		row.latent, row.sizes, row.start = row.latent+row.sizes.Dynamics+row.sizes.Static, monode.Sizes{}, row.plainStart
	case s.Family == HBNODE:
		row.start = max(row.start, min(10, row.plainStart))
	}
	if s.Family == SONODE {
		row.stages, row.start = row.secondOrderStages, min(row.plainStart, protocols[s.Data].Length/row.secondOrderStages)
	}
	row.start = min(row.start, s.Prefix)
	return row
}

// embeddings returns the networks that read z₀ and the modulators.
func (row paperRow) embeddings(s Settings) (start, modulator monode.Embedding) {
	linear, windows := nets.MLP(nets.Linear), monode.Windows{Length: row.window, Random: paperWindows}
	switch s.Data {
	case Ball:
		ofFrames := func(e monode.Embedding) monode.Embedding {
			return e.OfFeatures("frames", then(monode.ConvEncoder(8), nets.ReLU), 50)
		}
		windows.Length = row.start
		return ofFrames(monode.Flat(row.start, linear)).First(row.start),
			ofFrames(windows.Mean(monode.Flat(row.start, nets.MLP(nets.ReLU, 64))))
	case Digits:
		// The authors leave one frame of the 16 out at random. It is the last here, which repeats the first.
		return monode.Flat(row.start, monode.ConvEncoder(16)),
			monode.Windows{Length: 1}.Mean(monode.Flat(1, monode.ConvEncoder(16))).First(row.window)
	}
	gru := monode.Embed(func(scope *model.Scope, batch series.Batch) *Node {
		return nets.Recur(scope, nets.GRUCell, 10, batch.Values, nil)
	}, nets.MLP(nets.ReLU, 50))
	if s.Family == SONODE {
		return monode.Flat(row.start, nets.MLP(nets.ELU, 100, 100)), windows.Mean(gru)
	}
	return gru.First(row.start), windows.Mean(gru)
}

// then returns a network whose outputs go through an activation.
func then(network nets.Network, activation nets.Activation) nets.Network {
	return func(scope *model.Scope, x *Node, outputs int) *Node {
		return activation.Apply(network(scope, x, outputs))
	}
}
