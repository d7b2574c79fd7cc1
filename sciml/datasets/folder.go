package datasets

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Name is a public data set, as `odelab setup data` takes it.
type Name string

// The public data sets.
const (
	PhysioNet Name = "physionet"
	Mocap     Name = "mocap"
	MNIST     Name = "mnist"
)

// Names lists the sets that [Download] knows.
func Names() []Name { return []Name{PhysioNet, Mocap, MNIST} }

var folders = map[Name]string{PhysioNet: "physionet2012", Mocap: "cmu_mocap", MNIST: "mnist"}

// ErrMissing is wrapped by a loader's error when a file has not been downloaded.
var ErrMissing = errors.New("data set not found")

// A file is refused past these sizes, which are many times the real ones.
const (
	maxFileBytes     = 64 << 20
	maxUnpackedBytes = 256 << 20
)

// Dir returns the data folder: $ODELAB_DATA, or else odelab/data in the user's cache.
func Dir() (string, error) {
	if dir := os.Getenv("ODELAB_DATA"); dir != "" {
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("set ODELAB_DATA to a folder for data: %w", err)
	}
	return filepath.Join(cache, "odelab", "data"), nil
}

// loadFrom runs read on a set's folder, and says how to mend a failure.
func loadFrom[T any](name Name, read func(dir string) (T, error)) (data T, err error) {
	dir, err := Dir()
	if err != nil {
		return data, err
	}
	data, err = read(filepath.Join(dir, folders[name]))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%w: %w; run `odelab setup data %s`, or set ODELAB_DATA to the folder that holds %s",
			ErrMissing, err, name, folders[name])
	case err != nil && !errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; run `odelab setup data %s` to replace the file", err, name)
	}
	return data, err
}

// readFile gives a file to read, and names it in any error.
func readFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readGzip is readFile for a compressed file. It reads on to the end, where the checksum is.
func readGzip(path string, read func(io.Reader) error) error {
	return readFile(path, func(file io.Reader) error {
		unpacked, err := gzip.NewReader(file)
		if err != nil {
			return err
		}
		limited := &io.LimitedReader{R: unpacked, N: maxUnpackedBytes}
		if err = read(limited); err == nil {
			_, err = io.Copy(io.Discard, limited)
		}
		if limited.N == 0 {
			return fmt.Errorf("it unpacks to more than %d MiB", maxUnpackedBytes>>20)
		}
		return err
	})
}
