package problems_test

import (
	"fmt"
	"log"

	"github.com/gomlx/compute/gobackend"

	"github.com/odelab/odelab/ode"
	"github.com/odelab/odelab/ode/problems"
)

func Example() {
	p := problems.Wave
	result, err := ode.NewSolver[float64](gobackend.GetBackend(), p.Field).Solve(p.Y0, []float64{0, p.End})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f %.5f\n", result.Y[1], p.Exact(p.End))
	// Output: [0.42393] [0.42393]
}
