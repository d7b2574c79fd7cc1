//go:build !cgo || noxla

package sciml

// BuiltWithXLA reports whether this program can use XLA: it was built with cgo, and without the noxla tag.
const BuiltWithXLA = false

func hasPlugin(string) bool { return false }
