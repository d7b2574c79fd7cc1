package forecast_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/odelab/odelab/sciml"
	"github.com/odelab/odelab/sciml/forecast"
	"github.com/odelab/odelab/sciml/table"
)

func Example() {
	data, err := table.Read(strings.NewReader("id,hour,level\na,0,8\na,1.5,5\na,4,2\nb,0,6\nb,3,2.2\n"), table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	backend, err := sciml.Backend()
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	model, err := forecast.Fit(ctx, backend, data, forecast.Options{Epochs: 5})
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := model.Predict(ctx, data.Series, []float64{2, 5})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range predictions {
		fmt.Println(p.ID, p.Times, p.Lower[0][0] < p.Mean[0][0] && p.Mean[0][0] < p.Upper[0][0])
	}
	// Output:
	// a [2 5] true
	// b [2 5] true
}
