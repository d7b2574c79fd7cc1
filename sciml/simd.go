//go:build goexperiment.simd

package sciml

const builtWithSIMD = true
