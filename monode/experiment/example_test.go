package experiment_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/monode/experiment"
	"github.com/odelab/odelab/sciml"
	"github.com/odelab/odelab/sciml/train"
)

// Leave Epochs out for the full run.
func Example() {
	e, err := experiment.New(experiment.Settings{Data: experiment.Sinusoid, Epochs: 1})
	if err != nil {
		log.Fatal(err)
	}
	backend, err := sciml.Backend()
	if err != nil {
		log.Fatal(err)
	}
	ctx, store := context.Background(), model.NewStore()
	if _, err := train.Run(ctx, backend, store, e.Job); err != nil {
		log.Fatal(err)
	}
	forecasts, err := e.With(backend, store).Forecast(ctx, e.Data.Test)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(e.Settings.Name(), "saw", e.Settings.Prefix, "frames and predicted", len(forecasts[0]))
	// Output: Mo-NODE saw 50 frames and predicted 150
}
