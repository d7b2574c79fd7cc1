// Package xlasetup downloads XLA's plugins with go-xla's installer. It stands apart from sciml so that only
// "odelab setup xla" links an HTTP client, and so that nothing else can download.
package xlasetup

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/gomlx/go-xla/installer"
)

// Install installs the CPU plugin, and that of any accelerator that is present, in the user's folder that go-xla
// searches. It returns that folder. Plugins that are already there are left alone.
//
// The installer cannot be cancelled: once ctx ends, Install returns and the caller should exit.
func Install(ctx context.Context) (folder string, err error) {
	return install(ctx, installer.AutoInstall)
}

func install(ctx context.Context, download func(string, bool, installer.VerbosityLevel) error) (string, error) {
	lib, err := installer.DefaultHomeLibPath()
	if err != nil {
		return "", fmt.Errorf("installing XLA: %w", err)
	}
	done := make(chan error, 1)
	go func() { done <- download(lib, true, installer.Normal) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("installing XLA: %w", err)
	}
	return filepath.Join(lib, "go-xla"), nil
}
