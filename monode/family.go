package monode

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/sciml/series"
)

// Family gives a model's dynamics a structure, by wrapping its Encoder, Field and Decoder. LatentDim remains the size
// of the whole state, and the modulator, the likelihood and the solver stay as they are.
type Family func(latent.Model) latent.Model

// FirstOrder is the latent NODE of Chen et al. (2018): z' = f(z ‖ d), decoded as g(z ‖ s). That is the model as it is.
func FirstOrder(m latent.Model) latent.Model { return m }

// halves cuts x, which is a state of the given size and then any context, into the state's halves and that context.
func halves(x *Node, stateDim int) (first, second, context *Node) {
	if x.Shape().Dim(-1) > stateDim {
		context = columnsFrom(x, stateDim)
	}
	return columns(x, 0, stateDim/2), columns(x, stateDim/2, stateDim), context
}

// join concatenates along the last axis. B may be nil.
func join(a, b *Node) *Node {
	if b == nil {
		return a
	}
	return Concatenate([]*Node{a, b}, -1)
}

// encodeHalves gives each half of the state its own copy of an encoder.
func encodeHalves(encode latent.Encoder) latent.Encoder {
	return func(scope *model.Scope, batch series.Batch, stateDim int) latent.Normal {
		if stateDim%2 != 0 {
			exceptions.Panicf("monode: this family's state has two halves, so LatentDim must be even, not %d", stateDim)
		}
		first, second := encode(scope.In("first"), batch, stateDim/2), encode(scope.In("second"), batch, stateDim/2)
		both := latent.Normal{Mean: join(first.Mean, second.Mean)}
		if first.LogVar != nil {
			shape := first.Mean.Shape()
			both.LogVar = join(BroadcastToShape(first.LogVar, shape), BroadcastToShape(second.LogVar, shape))
		}
		return both
	}
}

// ofFirstHalf hides the second half of the state from a network. The state's size is known only from the model.
func ofFirstHalf(network nets.Network, stateDim int) nets.Network {
	return func(scope *model.Scope, x *Node, outputs int) *Node {
		first, _, context := halves(x, stateDim)
		return network(scope, join(first, context), outputs)
	}
}

// accelerate makes the field p' = v, v' = f(p ‖ v ‖ d).
func accelerate(f nets.Network) nets.Network {
	return func(scope *model.Scope, x *Node, stateDim int) *Node {
		_, velocity, _ := halves(x, stateDim)
		return join(velocity, f(scope, x, stateDim/2))
	}
}
