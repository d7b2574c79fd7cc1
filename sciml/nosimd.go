//go:build !goexperiment.simd

package sciml

const builtWithSIMD = false
