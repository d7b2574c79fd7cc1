// Installxla puts XLA's plugins in the course image. Unlike "odelab setup xla", it installs the one for CUDA on a
// machine without a GPU, which is where images are built.
//
//	installxla cpu|cuda|none FOLDER
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/gomlx/go-xla/installer"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: installxla cpu|cuda|none FOLDER")
	}
	if err := install(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func install(variant, folder string) error {
	switch variant {
	case "none":
		return nil
	case "cuda":
		if err := installCUDA(folder); err != nil {
			return err
		}
		fallthrough
	case "cpu":
		return installer.CPUAutoInstall(folder, false, installer.Normal) // go-xla pins its version.
	}
	return fmt.Errorf("XLA is %q; it must be cpu, cuda or none", variant)
}
