package modelfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
)

// Weights are a copy of a store's variables, on the host, sorted by path.
type Weights []Variable

// Variable is one variable's value.
type Variable struct {
	Path      string
	Shape     shapes.Shape
	Trainable bool
	Bytes     []byte
}

// WeightsOf copies the variables of store. It leaves out GoMLX's own, such as the random state, which belongs to one
// backend.
func WeightsOf(store *model.Store) (Weights, error) {
	var weights Weights
	for v := range store.IterVariables() {
		if strings.HasPrefix(v.Name(), "#") {
			continue
		}
		value, err := v.Value()
		if err == nil {
			err = value.ConstBytes(func(data []byte) {
				weights = append(weights, Variable{v.Path(), v.Shape(), v.Trainable, slices.Clone(data)})
			})
		}
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", v.Path(), err)
		}
	}
	slices.SortFunc(weights, func(a, b Variable) int { return cmp.Compare(a.Path, b.Path) })
	return weights, nil
}

// CopyTo sets the variables of store to the weights, and creates those that it lacks.
func (w Weights) CopyTo(store *model.Store) error {
	for _, saved := range w {
		value := tensors.FromShape(saved.Shape)
		if err := value.MutableBytes(func(data []byte) { copy(data, saved.Bytes) }); err != nil {
			return err
		}
		v, err := store.CreateVariable(saved.Path, value)
		if err != nil {
			return err
		}
		if current, _ := v.Value(); current != value {
			if err := v.SetValue(value); err != nil {
				return err
			}
		}
		v.SetTrainable(saved.Trainable)
	}
	return nil
}

// Store returns a new store that holds the weights.
func (w Weights) Store() (*model.Store, error) {
	store := model.NewStore()
	return store, w.CopyTo(store)
}
