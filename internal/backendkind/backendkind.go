// Package backendkind tells backends apart without importing them.
package backendkind

import "github.com/gomlx/compute"

// IsGo reports whether backend is GoMLX's Go backend.
func IsGo(backend compute.Backend) bool { return backend.Name() == "Go Backend" }

// IsCPU reports whether backend is the Go backend or XLA's CPU plugin. Both are faster on several small batches side
// by side than on one large one: each core then keeps its own share in its cache, and never waits for another.
func IsCPU(backend compute.Backend) bool {
	xla, isXLA := backend.(interface{ PluginName() string })
	return IsGo(backend) || (isXLA && xla.PluginName() == "cpu")
}
