// Package monode is the modulated neural ODE of Auzina et al. (2023). It sets what is constant along a series apart
// from the state that moves:
//
//	z₀ ~ q(z₀ | x)        dz/dt = f(z ‖ d)        x(t) ~ p(x | g(z(t) ‖ s))
//
// The dynamics modulator d holds such things as an equation's parameters, and the static modulator s such things as a
// digit's style. Both are point estimates from one network, an [Embedding] of the series.
//
// A MoNODE is a [latent.Model] whose Modulator comes from [Modulator]; package latent trains it and predicts with it.
// A [Family] turns a model, modulated or not, into one with second-order or heavy-ball dynamics.
// Package experiment holds the paper's data sets, recipes and measures.
package monode
