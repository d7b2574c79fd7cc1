package datasets

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npz"

	"github.com/odelab/odelab/sciml/series"
)

// MocapSubject is a walker in the CMU motion capture database.
type MocapSubject int

// The subjects that [LoadMocap] has.
const (
	Subject35 MocapSubject = 35 // 16 walks for training, 3 for validation and 4 for testing
	Subject39 MocapSubject = 39 // 6, 2 and 2
)

func (s MocapSubject) file() string { return fmt.Sprintf("mocap%d.npz", s) }

// LoadMocap returns a subject's walks as 150 frames of 50 channels, centred for the subject and not scaled. These are
// every second frame of the recording, [FrameStep] apart as in the generated sets. Some channels are constant.
func LoadMocap(subject MocapSubject) (Split[series.Series], error) {
	if subject != Subject35 && subject != Subject39 {
		return Split[series.Series]{}, fmt.Errorf("there is no mocap subject %d; choose 35 or 39", subject)
	}
	return loadFrom(Mocap, subject.read)
}

func (s MocapSubject) read(dir string) (split Split[series.Series], err error) {
	path := filepath.Join(dir, s.file())
	archive, err := npz.Open(path)
	if err != nil {
		return split, err
	}
	defer func() { _ = archive.Close() }()
	parts := []*[]series.Series{&split.Train, &split.Validation, &split.Test}
	for i, name := range []string{"train", "validation", "test"} {
		if *parts[i], err = s.readWalks(archive, name); err != nil {
			return Split[series.Series]{}, fmt.Errorf("%s: array %s: %w", path, name, err)
		}
	}
	return split, nil
}

func (s MocapSubject) readWalks(archive *npz.Reader, name string) ([]series.Series, error) {
	const frames, channels = 300, 50
	entry, err := archive.Open(name + ".npy")
	if err != nil {
		return nil, err
	}
	defer func() { _ = entry.Close() }()
	content, err := io.ReadAll(io.LimitReader(entry, maxUnpackedBytes)) // to the end, where the checksum is tested
	if err != nil {
		return nil, err
	}
	array, err := npy.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	shape := array.Header.Descr.Shape
	if len(shape) != 3 || shape[0] != len(content)/(frames*channels*8) || shape[1] != frames || shape[2] != channels ||
		array.Header.Descr.Fortran {
		return nil, fmt.Errorf("it is not [walk, %d, %d] float64 values in C order: %v", frames, channels, array.Header)
	}
	var flat []float64
	if err := array.Read(&flat); err != nil {
		return nil, err
	}
	walks := make([]series.Series, shape[0])
	for i := range walks {
		walks[i] = blankFrames(frames/2, channels)
		walks[i].ID = fmt.Sprintf("%d-%s-%d", s, name, i+1)
		for frame, values := range walks[i].Values {
			copy(values, flat[(i*frames+2*frame)*channels:])
		}
	}
	return walks, series.Validate(walks)
}
