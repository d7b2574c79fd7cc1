package plots_test

import (
	"bytes"
	"fmt"
	"image/png"
	"log"

	"github.com/odelab/odelab/sciml/plots"
)

func Example() {
	t := []float64{0, 1, 2, 3}
	figure := plots.New("Decay", "time (h)", "concentration (mg/l)").
		Line("prediction", t, []float64{8, 4, 2, 1}).
		Band("prediction", t, []float64{7.5, 3.4, 1.3, 0.2}, []float64{8.5, 4.6, 2.7, 1.8}).
		Points("observed", t[:2], []float64{8.2, 3.9}, plots.Black).
		VLine("last observation", 1)

	file, err := figure.PNG() // Or figure.Save("decay.png").
	if err != nil {
		log.Fatal(err)
	}
	size, err := png.DecodeConfig(bytes.NewReader(file))
	fmt.Println(size.Width, size.Height, err)
	// Output: 640 400 <nil>
}
