package xlasetup

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/go-xla/installer"
)

func TestInstallsInTheUsersFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	var asked string
	folder, err := install(t.Context(), func(lib string, _ bool, _ installer.VerbosityLevel) error {
		asked = lib
		return nil
	})
	if err != nil || !strings.HasPrefix(asked, home) || folder != filepath.Join(asked, "go-xla") {
		t.Errorf("installed in %q and reported %q, %v", asked, folder, err)
	}
}

func TestReportsFailureAndInterrupt(t *testing.T) {
	offline := errors.New("offline")
	_, err := install(t.Context(), func(string, bool, installer.VerbosityLevel) error { return offline })
	if !errors.Is(err, offline) {
		t.Errorf("got %v, want the download's error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err = install(ctx, func(string, bool, installer.VerbosityLevel) error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want an interrupt", err)
	}
}
