// Package testbackend gives numerical tests their backend, so that GOMLX_BACKEND runs the same tests on any of them.
package testbackend

import (
	"testing"

	"github.com/gomlx/compute"

	"github.com/odelab/odelab/sciml"
)

// Get returns [sciml.Backend]. A backend that cannot be opened fails the test: it never skips it.
func Get(t testing.TB) compute.Backend {
	t.Helper()
	backend, err := sciml.Backend()
	if err != nil {
		t.Fatal(err)
	}
	return backend
}
