//go:build !cgo || noxla

package sciml

const builtWithXLA = false

func hasPlugin(string) bool { return false }
