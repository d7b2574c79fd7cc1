package notebook_test

import (
	"fmt"

	"github.com/odelab/odelab/sciml/notebook"
)

// A training cell: gradient descent on x², with a live curve and a stop button that keeps the result.
func Example() {
	ctx, stop := notebook.Context()
	defer stop()
	curve := notebook.NewCurve("Training", "loss")
	x := 1.0
	for step := 0; step < notebook.Budget(1000, 100) && ctx.Err() == nil; step++ {
		curve.Add(step, x*x)
		x -= 0.1 * 2 * x
	}
	if err := curve.Close(); err != nil {
		panic(err)
	}
	fmt.Printf("x = %.3f\n", x)
	// Output: x = 0.000
}
