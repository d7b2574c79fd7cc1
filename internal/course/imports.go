//go:build notebooks

package course

// "go mod tidy" cannot see notebooks. This keeps in go.mod the modules that only they import.
import _ "github.com/janpfeifer/must"
