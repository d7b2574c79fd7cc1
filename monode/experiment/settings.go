package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/odelab/odelab/monode"
)

// DataSet names one of the paper's data sets.
type DataSet string

// The data sets. Digits and Mocap are read from the data folder; see package datasets.
const (
	Sinusoid     DataSet = "sinusoid"
	PredatorPrey DataSet = "predator-prey"
	Ball         DataSet = "ball"
	Digits       DataSet = "digits"
	Mocap        DataSet = "mocap"
)

// DataSets lists the data sets.
func DataSets() []DataSet { return []DataSet{Sinusoid, PredatorPrey, Ball, Digits, Mocap} }

// IsImages reports whether a frame is a grey image, of datasets.ImageSide by the same.
func (d DataSet) IsImages() bool { return d == Ball || d == Digits }

// Family names a [monode.Family].
type Family string

// The families.
const (
	NODE    Family = "node"
	SONODE  Family = "sonode"
	LSONODE Family = "lsonode"
	HBNODE  Family = "hbnode"
)

// Families lists the families.
func Families() []Family { return []Family{NODE, SONODE, LSONODE, HBNODE} }

var families = map[Family]monode.Family{
	NODE: monode.FirstOrder, SONODE: monode.SecondOrder, LSONODE: monode.LatentSecondOrder, HBNODE: monode.HeavyBall,
}

// Recipe names a choice of networks, sizes and training.
type Recipe string

// The recipes. Best is tuned for a few minutes of one core. Paper is the authors', whose image runs need a GPU.
const (
	Best  Recipe = "best"
	Paper Recipe = "paper"
)

// Recipes lists the recipes.
func Recipes() []Recipe { return []Recipe{Best, Paper} }

// Settings choose an experiment. The zero value of each but Data is its default.
type Settings struct {
	Data DataSet `json:"data"`
	// Family defaults to NODE, and Recipe to Best.
	Family Family `json:"family"`
	Recipe Recipe `json:"recipe"`
	// Plain leaves the modulators out, and enlarges the latent state by as much.
	Plain bool `json:"plain"`
	// Seed sets the initial weights and the draws of training. The data are the same for all seeds.
	Seed uint64 `json:"seed"`
	// Epochs defaults to the recipe's. The curriculum and the learning rate stretch to fit.
	Epochs int `json:"epochs"`
	// Prefix is the number of a series' first frames that a forecast sees. It defaults to the data set's.
	Prefix int `json:"prefix"`
}

// ErrSettings is wrapped by the error for settings that name no experiment.
var ErrSettings = errors.New("no such experiment")

func (s Settings) validate() error {
	if err := errors.Join(
		oneOf("data set", s.Data, DataSets()), oneOf("family", s.Family, Families()), oneOf("recipe", s.Recipe, Recipes()),
	); err != nil {
		return err
	}
	switch length := protocols[s.Data].Length; {
	case s.Epochs < 0:
		return fmt.Errorf("%w: the number of epochs is %d", ErrSettings, s.Epochs)
	case s.Prefix < 0 || s.Prefix > length:
		return fmt.Errorf("%w: the prefix is %d, not from 1 to the training length, %d", ErrSettings, s.Prefix, length)
	case s.Family == SONODE && s.Data.IsImages():
		return fmt.Errorf("%w: sonode moves the data themselves, and is not for images; use lsonode", ErrSettings)
	}
	return nil
}

func oneOf[T ~string](what string, name T, known []T) error {
	if !slices.Contains(known, name) {
		return fmt.Errorf("%w: the %s is %q, and must be one of %v", ErrSettings, what, name, known)
	}
	return nil
}

// Name is the model's name, such as "Mo-HBNODE", or "HBNODE" for the plain one.
func (s Settings) Name() string {
	name := strings.ToUpper(string(cmp.Or(s.Family, NODE)))
	if s.Plain {
		return name
	}
	return "Mo-" + name
}
