package icu_test

import (
	"fmt"
	"log"

	"github.com/odelab/odelab/latent/icu"
	"github.com/odelab/odelab/sciml/series"
)

// Of the four pairs of a death and a survivor, three are in the right order.
func ExampleNewROC() {
	died, survived := series.Series{Labels: []float64{1}}, series.Series{Labels: []float64{0}}
	roc, err := icu.NewROC([]float64{0.9, 0.3, 0.4, 0.1}, []series.Series{died, died, survived, survived})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(roc.AUC)
	// Output: 0.75
}
