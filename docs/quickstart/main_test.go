package main

import (
	"bytes"
	"os"
	"testing"
)

func TestReadmeShowsThisProgram(t *testing.T) {
	program, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	if readme, err := os.ReadFile("../../README.md"); err != nil || !bytes.Contains(readme, program) {
		t.Errorf("README.md does not hold main.go as it is (%v)", err)
	}
}
