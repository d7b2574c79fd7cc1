package series

import (
	"reflect"

	"github.com/gomlx/compute"

	"github.com/odelab/odelab/internal/backendkind"
)

// oneCoreEach keeps each call of the Go backend on one core, until restore is called. On several, it adds up parts of
// a gradient in the order in which they finish, so that no two runs agree. GoMLX offers this setting only for a
// backend's whole life, which would slow down large solves, and its scheduler's type is internal.
func oneCoreEach(backend compute.Backend) (restore func()) {
	if !backendkind.IsGo(backend) {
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
