//go:build !linux || !amd64

package main

import "errors"

func installCUDA(string) error { return errors.New("the CUDA plugin exists only for linux/amd64") }
