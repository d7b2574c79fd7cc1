// Package forecast fits a latent ODE to the series of a table, and predicts in the table's own units.
//
// [Fit] chooses the scales, the windows, the validation data and the length of training from the data. The [Model]
// that it returns predicts at any times with a 90% interval, scores itself beside simple baselines, and is saved as
// one file. For a model of your own design, use packages latent and train, as this one does.
//
// Inside, each variable is standardised, and time is counted in windows: the stretch that the model learns to follow
// in one piece. That is a whole series where there are many short ones, and a part of one where they are long.
package forecast

import "errors"

var (
	// ErrData means that the series cannot be learned from, or are not of the kind that a model was fitted on.
	ErrData = errors.New("unsuitable data")
	// ErrTooFar means that a time is too far from a series' observations for the model to say anything of it.
	ErrTooFar = errors.New("too far from the data")
)
