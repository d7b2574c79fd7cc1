package datasets_test

import (
	"fmt"

	"github.com/odelab/odelab/sciml/datasets"
	"github.com/odelab/odelab/sciml/series"
)

func ExampleSinusoids() {
	train, test := datasets.Sinusoids(300, 50, 1), datasets.Sinusoids(50, 150, 2)
	fmt.Println(len(train), train[0].Len(), len(test), test[0].Len(), test[0].Times[:3])
	// Output: 300 50 50 150 [0 0.1 0.2]
}

func ExampleDoseTruth() {
	subject := series.Series{Covariates: []float64{300}, Labels: []float64{1, 0.2, 30}}
	fmt.Printf("%.2f mg/L after 2 hours\n", datasets.DoseTruth(subject, 2)[0])
	// Output: 6.69 mg/L after 2 hours
}
