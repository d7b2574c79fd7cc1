package monode

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/odelab/odelab/latent"
	"github.com/odelab/odelab/sciml/series"
)

// Sizes are the dimensions of the two modulators. A size of zero leaves that modulator out.
type Sizes struct {
	// Dynamics is the size of d, which goes into the field, and Static that of s, which goes into the decoder.
	Dynamics, Static int
}

// Modulator returns the value for [latent.Model.Modulator] that takes s, then d, from one embedding.
// If both sizes are zero it is nil, and the model is the plain one.
func Modulator(sizes Sizes, embed Embedding) latent.Modulator {
	if sizes == (Sizes{}) {
		return nil
	}
	return func(scope *model.Scope, batch series.Batch) latent.Context {
		if min(sizes.Dynamics, sizes.Static) < 0 {
			exceptions.Panicf("monode: the modulators' sizes must not be negative; got %+v", sizes)
		}
		both := embed(scope, batch, sizes.Static+sizes.Dynamics)
		both.AssertDims(batch.Size(), sizes.Static+sizes.Dynamics)
		var context latent.Context
		if sizes.Static > 0 {
			context.Static = columns(both, 0, sizes.Static)
		}
		if sizes.Dynamics > 0 {
			context.Dynamics = columnsFrom(both, sizes.Static)
		}
		return context
	}
}

func columns(x *Node, start, end int) *Node { return SliceAxis(x, -1, AxisRange(start, end)) }

func columnsFrom(x *Node, start int) *Node { return SliceAxis(x, -1, AxisRangeToEnd(start)) }
