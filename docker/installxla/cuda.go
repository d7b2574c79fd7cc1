//go:build linux && amd64

package main

import "github.com/gomlx/go-xla/installer"

// jaxVersion is the release of JAX whose plugin is taken.
const jaxVersion = "0.10.2"

func installCUDA(folder string) error {
	return installer.CudaInstall("cuda13", jaxVersion, folder, false, installer.Normal)
}
