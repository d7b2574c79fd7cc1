package monode

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/latent/nets"
	"github.com/odelab/odelab/sciml/series"
)

// Embedding maps each series of a batch to a vector: [batch, outputs]. One serves as a [Modulator] or as an [Encoder].
type Embedding func(scope *model.Scope, batch series.Batch, outputs int) *Node

// Embed makes an embedding of a reader, whose result and the covariates go through head. With [latent.GRU] or
// [latent.ODERNN.Read] it takes series at irregular times and with missing values.
func Embed(read latent.Reader, head nets.Network) Embedding {
	return func(scope *model.Scope, batch series.Batch, outputs int) *Node {
		return head(scope.In("head"), nets.Beside(read(scope.In("reader"), batch), batch.Covariates), outputs)
	}
}

// Flat embeds the first frames of a series, laid end to end. It needs complete series on one even grid.
func Flat(frames int, network nets.Network) Embedding {
	return Embed(func(_ *model.Scope, batch series.Batch) *Node {
		requireComplete("Flat", batch)
		if length := batch.Values.Shape().Dim(1); length < frames {
			exceptions.Panicf("monode: this model reads the first %d frames, and the series have only %d", frames, length)
		}
		return Reshape(batch.First(frames).Values, batch.Size(), -1)
	}, network)
}

func requireComplete(name string, batch series.Batch) {
	if batch.Mask != nil {
		exceptions.Panicf("monode: %s needs series of one length with no missing value; "+
			"for others use Embed with latent.GRU or latent.ODERNN", name)
	}
}

// First returns the embedding of a series' first frames, or of all if it has fewer.
func (e Embedding) First(frames int) Embedding {
	return func(scope *model.Scope, batch series.Batch, outputs int) *Node {
		return e(scope, batch.First(frames), outputs)
	}
}

// Reader returns the embedding, of the given size, as a reader, so that [Embed] can put a further network after it.
func (e Embedding) Reader(size int) latent.Reader {
	return func(scope *model.Scope, batch series.Batch) *Node { return e(scope, batch, size) }
}

// Plus returns the sum of two embeddings.
func (e Embedding) Plus(other Embedding) Embedding {
	return func(scope *model.Scope, batch series.Batch, outputs int) *Node {
		return Add(e(scope.In("left"), batch, outputs), other(scope.In("right"), batch, outputs))
	}
}

// OfFeatures returns the embedding of a series whose frames each went through a network first, which gives size
// features. That network's variables are in the top-level scope of the given name: embeddings that name the same one
// share it.
func (e Embedding) OfFeatures(name string, network nets.Network, size int) Embedding {
	return func(scope *model.Scope, batch series.Batch, outputs int) *Node {
		requireComplete("OfFeatures", batch)
		batch.Values = network(scope.Store().RootScope().At("%s", name).ResetVisited(), batch.Values, size)
		return e(scope, batch, outputs)
	}
}

// Encoder makes an encoder of an embedding. As in the paper, its standard deviations are a softplus. They start near
// startStd, which is ln 2 there; a smaller one lets training begin with less noise.
func Encoder(embed Embedding, startStd float64) latent.Encoder {
	return func(scope *model.Scope, batch series.Batch, latentDim int) latent.Normal {
		if !(startStd > 0) {
			exceptions.Panicf("monode: an Encoder's startStd must be positive, not %g", startStd)
		}
		const floor = 1e-6 // The softplus can round to 0, which has no logarithm.
		mean, raw, _ := halves(embed(scope, batch, 2*latentDim), 2*latentDim)
		std := AddScalar(nets.Softplus.Apply(AddScalar(raw, math.Log(math.Expm1(startStd)))), floor)
		return latent.Normal{Mean: mean, LogVar: MulScalar(Log(std), 2)}
	}
}
