package latent

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"
)

// Normal is a Gaussian with independent components. LogVar is shaped like Mean, or broadcasts against it.
// As a posterior it may have no LogVar, and is then the point Mean.
type Normal struct {
	Mean, LogVar *Node
}

// StandardNormal returns N(0, I) in the shape of like.
func StandardNormal(like *Node) Normal {
	return Normal{ZerosLike(like), ScalarZero(like.Graph(), like.DType())}
}

// SplitNormal reads the last axis of x as the means, then the log-variances.
func SplitNormal(x *Node) Normal {
	halves := Split(x, -1, 2)
	return Normal{halves[0], halves[1]}
}

// Reparameterize turns standard normal noise into a draw that is differentiable in Mean and LogVar.
func (n Normal) Reparameterize(noise *Node) *Node {
	if n.LogVar == nil {
		return n.Mean
	}
	return Add(n.Mean, Mul(noise, Exp(MulScalar(n.LogVar, 0.5))))
}

// LogProb returns the log-density of each component of x.
func (n Normal) LogProb(x *Node) *Node {
	constant := MulScalar(AddScalar(n.LogVar, math.Log(2*math.Pi)), -0.5)
	return Add(constant, Mul(Square(Sub(x, n.Mean)), MulScalar(Exp(Neg(n.LogVar)), -0.5)))
}

// KL returns the Kullback-Leibler divergence KL(n ‖ prior) of each component.
func (n Normal) KL(prior Normal) *Node {
	logRatio := Sub(n.LogVar, prior.LogVar)
	distance := Mul(Square(Sub(n.Mean, prior.Mean)), Exp(Neg(prior.LogVar)))
	return MulScalar(Sub(Add(Exp(logRatio), distance), OnePlus(logRatio)), 0.5)
}
