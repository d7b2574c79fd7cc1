package datasets

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
)

// Digit is a handwritten digit.
type Digit struct {
	Class  int
	Pixels [imagePixels]uint8 // row by row, from 0 (background) to 255
}

// Split holds parts of a data set that share no item.
type Split[T any] struct{ Train, Validation, Test []T }

const (
	mnistImages = "t10k-images-idx3-ubyte.gz"
	mnistLabels = "t10k-labels-idx1-ubyte.gz"
)

// LoadMNIST returns the 10 000 digits of MNIST's test file. Of every ten, eight go to Train and one to each other part.
func LoadMNIST() (Split[Digit], error) { return loadFrom(MNIST, readMNIST) }

func readMNIST(dir string) (Split[Digit], error) {
	var split Split[Digit]
	pixels, err := readIDX(filepath.Join(dir, mnistImages), ImageSide, ImageSide)
	if err != nil {
		return split, err
	}
	classes, err := readIDX(filepath.Join(dir, mnistLabels))
	if err != nil {
		return split, err
	}
	if len(classes) < 10 || len(pixels) != len(classes)*imagePixels || slices.Max(classes) > 9 {
		return split, fmt.Errorf("%s: %d images and %d labels are not MNIST",
			dir, len(pixels)/imagePixels, len(classes))
	}
	for i, class := range classes {
		part := &split.Train
		switch i % 10 { // interleaved, because the file's halves come from different groups of writers
		case 8:
			part = &split.Validation
		case 9:
			part = &split.Test
		}
		*part = append(*part, Digit{int(class), [imagePixels]uint8(pixels[i*imagePixels:])})
	}
	return split, nil
}

// readIDX returns the bytes of a compressed IDX file whose items have the given shape.
func readIDX(path string, shape ...uint32) (data []byte, err error) {
	err = readGzip(path, func(r io.Reader) (err error) {
		const unsignedBytes = 0x800
		header := make([]uint32, 2+len(shape))
		if err := binary.Read(r, binary.BigEndian, header); err != nil {
			return err
		}
		if int(header[0]) != unsignedBytes+1+len(shape) || !slices.Equal(header[2:], shape) {
			return errors.New("it is not one of MNIST's IDX files")
		}
		size := int64(header[1])
		for _, side := range shape {
			size *= int64(side)
		}
		if data, err = io.ReadAll(r); err == nil && int64(len(data)) != size {
			return fmt.Errorf("it has %d bytes of data, and its header says %d", len(data), size)
		}
		return err
	})
	return data, err
}
