package series

import (
	"reflect"

	"github.com/gomlx/compute"
)

// SplitsWork reports whether a backend is faster on several small batches side by side than on one large one. That
// holds for GoMLX's Go backend: each core then keeps its own share in its cache, and never waits for another.
func SplitsWork(backend compute.Backend) bool { return backend.Name() == "Go Backend" }

// oneCoreEach keeps each call of the Go backend on one core, until restore is called. On several, it adds up parts of
// a gradient in the order in which they finish, so that no two runs agree. GoMLX offers this setting only for a
// backend's whole life, which would slow down large solves, and its scheduler's type is internal.
func oneCoreEach(backend compute.Backend) (restore func()) {
	if !SplitsWork(backend) {
		return func() {}
	}
	scheduler := reflect.ValueOf(backend).Elem().FieldByName("Scheduler").Interface().(interface {
		MaxIntraCallParallelism() int
		SetMaxIntraCallParallelism(int)
	})
	before := scheduler.MaxIntraCallParallelism()
	scheduler.SetMaxIntraCallParallelism(1)
	return func() {
		if before != 1 { // Otherwise another call has set it, and will restore it.
			scheduler.SetMaxIntraCallParallelism(before)
		}
	}
}
