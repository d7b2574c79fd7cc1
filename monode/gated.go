package monode

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/latent/nets"
)

// Gated returns a network whose first layer is a product, (Ax + a) ⊙ tanh(Bx + b), of the given width, and whose other
// layers are rest. It suits a modulated field: parameters multiply the state in most equations, which a plain MLP
// learns only slowly. It grows at most linearly, so its solutions exist for all time.
func Gated(width int, rest nets.Network) nets.Network {
	return func(scope *model.Scope, x *Node, outputs int) *Node {
		value, gate := nets.Dense(scope.In("value"), x, width, nets.Linear), nets.Dense(scope.In("gate"), x, width, nets.Tanh)
		return rest(scope.In("rest"), Mul(value, gate), outputs)
	}
}
