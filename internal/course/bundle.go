package course

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Bundle writes a zip file for students. It holds the files that Git tracks, as they are on disk, and freshly
// generated exercises. It has neither the solutions nor the history, which would give them away.
func (c *Course) Bundle(ctx context.Context, path string) error {
	git := exec.CommandContext(ctx, "git", "ls-files", "-z")
	git.Dir, git.Stderr = c.root, os.Stderr
	listing, err := git.Output()
	if err != nil {
		return fmt.Errorf("listing the course's files with git: %w", err)
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	add := func(name string, mode fs.FileMode, content []byte) error {
		header := &zip.FileHeader{Name: "odelab/" + name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(mode | 0o644)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	for name := range strings.FieldsFuncSeq(string(listing), func(r rune) bool { return r == 0 }) {
		if strings.HasPrefix(name, solutionsDir+"/") || strings.HasPrefix(name, exercisesDir+"/") && isNotebook(name) {
			continue
		}
		content, mode, err := readForBundle(filepath.Join(c.root, name))
		if err != nil {
			return err
		}
		if err := add(name, mode, content); err != nil {
			return err
		}
	}
	for _, name := range c.Names() {
		content, err := c.exerciseFile(name)
		if err != nil {
			return err
		}
		if err := add(exercisesDir+"/"+name+".ipynb", 0, content); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return writeFile(path, data.Bytes())
}

func isNotebook(name string) bool { return strings.HasSuffix(name, ".ipynb") }

// readForBundle reads a file, and refuses a copy of a solution.
func readForBundle(path string) ([]byte, fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if isNotebook(path) {
		n, err := readNotebook(path)
		if err != nil {
			return nil, 0, err
		}
		if slices.ContainsFunc(n.Cells, cell.hasMarker) {
			return nil, 0, fmt.Errorf("%s has a solution marker: move it to %s", path, solutionsDir)
		}
	}
	content, err := os.ReadFile(path)
	return content, info.Mode().Perm(), err
}
