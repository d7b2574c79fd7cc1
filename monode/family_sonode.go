package monode

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/sciml/series"
)

// SecondOrder is the [Family] SONODE of Norcliffe et al. (2020). Its state is the data and their velocity, so
// LatentDim must be twice the number of variables:
//
//	x' = v        v' = f(x ‖ v ‖ d)        decoded as x itself
//
// It starts at a point: the first observation, with the encoder's mean for the velocity and for any variable that is
// missing there. The Decoder is used only if there is a static modulator or a covariate, to add g(x ‖ s) to x.
func SecondOrder(m latent.Model) latent.Model {
	encode, correct, stateDim := m.Encoder, ofFirstHalf(m.Decoder, m.LatentDim), m.LatentDim
	m.Encoder = func(scope *model.Scope, batch series.Batch, _ int) latent.Normal {
		if dim := batch.Values.Shape().Dim(-1); stateDim != 2*dim {
			exceptions.Panicf("monode: SecondOrder on %d variables needs a LatentDim of %d, not %d", dim, 2*dim, stateDim)
		}
		guess, velocity, _ := halves(encode(scope, batch, stateDim).Mean, stateDim)
		first := batch.First(1)
		position := Squeeze(first.Values, 1)
		if first.Mask != nil {
			position = Where(Squeeze(first.Mask, 1), position, guess)
		}
		return latent.Normal{Mean: join(position, velocity)}
	}
	m.Field = accelerate(m.Field)
	m.Decoder = func(scope *model.Scope, x *Node, outputs int) *Node {
		position, _, context := halves(x, stateDim)
		if context == nil {
			return position
		}
		return Add(position, correct(scope, x, outputs))
	}
	return m
}
