package monode

import "github.com/odelab/odelab/latent"

// LatentSecondOrder is the [Family] LSONODE, after Yıldız et al. (2019). Its state is a position and a velocity, each
// with its own encoder:
//
//	p' = v        v' = f(p ‖ v ‖ d)        decoded as g(p ‖ s)
func LatentSecondOrder(m latent.Model) latent.Model {
	m.Encoder, m.Field, m.Decoder = encodeHalves(m.Encoder), accelerate(m.Field), ofFirstHalf(m.Decoder, m.LatentDim)
	return m
}
