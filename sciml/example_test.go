package sciml_test

import (
	"fmt"
	"log"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/odelab/odelab/sciml"
)

func ExampleBackend() {
	backend, err := sciml.Backend()
	if err != nil {
		log.Fatal(err)
	}
	square, err := CallOnce(backend, func(x *Node) *Node { return Mul(x, x) }, []float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(square.Value())
	// Output: [1 4 9]
}
