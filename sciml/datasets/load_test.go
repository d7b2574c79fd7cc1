package datasets

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/odelab/odelab/sciml/series"
)

const (
	busyStay = "Time,Parameter,Value\n00:00,RecordID,100\n00:00,Age,54\n00:00,Gender,0\n00:00,Height,-1\n" +
		"00:00,ICUType,4\n00:00,Weight,71.5\n00:30,HR,73\n00:30,Urine,0\n00:30,HR,75\n00:30,Temp,-17.8\n" +
		"02:00,pH,735\n47:45,Weight,72\n47:45,Temp,37.5\n"
	emptyStay = "Time,Parameter,Value\n00:00,RecordID,99\n00:00,Age,80\n00:00,Gender,-1\n00:00,Height,180\n" +
		"00:00,ICUType,1\n00:00,Weight,-1\n"
	stayOutcomes = "RecordID,SOFA,In-hospital_death\n99,1,0\n100,8,1\n"
)

func noError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// dataFixture has a small file in the place of each real one.
func dataFixture(t *testing.T) fstest.MapFS {
	compress := func(parts ...any) *fstest.MapFile {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		for _, part := range parts {
			noError(t, binary.Write(w, binary.BigEndian, part))
		}
		noError(t, w.Close())
		return &fstest.MapFile{Data: packed.Bytes()}
	}
	var stays, walks bytes.Buffer
	tarWriter := tar.NewWriter(&stays)
	noError(t, tarWriter.AddFS(fstest.MapFS{
		"set/100.txt": {Data: []byte(busyStay)}, "set/99.txt": {Data: []byte(emptyStay)},
	}), tarWriter.Close())

	zipWriter := zip.NewWriter(&walks)
	for name, count := range map[string]int{"train": 2, "validation": 1, "test": 1} {
		values := make([]float64, count*300*50)
		for i := range values {
			values[i] = float64(i)
		}
		w, err := zipWriter.CreateHeader(&zip.FileHeader{Name: name + ".npy"})
		noError(t, err)
		header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, 300, 50), }", count)
		_, err = fmt.Fprintf(w, "\x93NUMPY\x01\x00\x76\x00%-117s\n", header)
		noError(t, err, binary.Write(w, binary.LittleEndian, values))
	}
	noError(t, zipWriter.Close())

	pixels, classes := make([]byte, 10*784), []byte{9, 8, 7, 6, 5, 4, 3, 2, 1, 0}
	for i := range classes {
		pixels[i*784+30] = byte(100 + i)
	}
	return fstest.MapFS{
		"physionet2012/set-a.tar.gz":   compress(stays.Bytes()),
		"physionet2012/set-b.tar.gz":   compress(stays.Bytes()),
		"physionet2012/Outcomes-a.txt": {Data: []byte(stayOutcomes)},
		"physionet2012/Outcomes-b.txt": {Data: []byte(stayOutcomes)},
		"cmu_mocap/mocap35.npz":        {Data: walks.Bytes()},
		"cmu_mocap/mocap39.npz":        {Data: walks.Bytes()},
		"mnist/" + mnistImages:         compress([]uint32{0x803, 10, 28, 28}, pixels),
		"mnist/" + mnistLabels:         compress([]uint32{0x801, 10}, classes),
	}
}

func useDataFolder(t *testing.T, files fstest.MapFS) string {
	dir := t.TempDir()
	t.Setenv("ODELAB_DATA", dir)
	noError(t, os.CopyFS(dir, files))
	return dir
}

var loaders = map[Name]func() error{
	PhysioNet: func() error { _, err := LoadPhysioNet(SetA); return err },
	Mocap:     func() error { _, err := LoadMocap(Subject35); return err },
	MNIST:     func() error { _, err := LoadMNIST(); return err },
}

func describeStays(stays []series.Series) (got []string) {
	names := append(PhysioNetVariables(), rawDescriptors...)
	for _, s := range stays {
		text := fmt.Sprint(s.ID, s.Labels, s.Covariates)
		for row, values := range s.Values {
			text += fmt.Sprintf(" %vh", s.Times[row])
			for variable, value := range values {
				if !math.IsNaN(value) {
					text += fmt.Sprintf(" %s=%v", names[variable], value)
				}
			}
		}
		got = append(got, text)
	}
	return got
}

func TestLoadPhysioNet(t *testing.T) {
	useDataFolder(t, dataFixture(t))
	stays, err := LoadPhysioNet(SetB)
	noError(t, err, series.Validate(stays))
	got := describeStays(stays)
	want := []string{
		"99[0] [80 1 0.5 0 180 1 80 0 1 0 0 0] 0h",
		"100[1] [54 1 0 1 170 0 71.5 1 0 0 0 1] 0.5h HR=73 Urine=0 0.5h HR=75 47.75h Temp=37.5 Weight=72",
	}
	if !slices.Equal(got, want) || stays[0].Dim() != 37 || len(PhysioNetCovariates()) != 12 {
		t.Errorf("got %q", got)
	}
}

func TestLoadPhysioNetRawKeepsEverything(t *testing.T) {
	useDataFolder(t, dataFixture(t))
	stays, err := LoadPhysioNetRaw(SetA)
	noError(t, err)
	want := []string{
		"99[0] [] 0h Weight=-1 Age=80 Gender=-1 Height=180 ICUType=1",
		"100[1] [] 0h Weight=71.5 Age=54 Gender=0 Height=-1 ICUType=4 0.5h HR=73 Temp=-17.8 Urine=0 0.5h HR=75 " +
			"2h pH=735 47.75h Temp=37.5 Weight=72",
	}
	if got := describeStays(stays); !slices.Equal(got, want) || stays[0].Dim() != 41 {
		t.Errorf("got %q", got)
	}
}

func TestLoadMocap(t *testing.T) {
	useDataFolder(t, dataFixture(t))
	split, err := LoadMocap(Subject39)
	noError(t, err)
	walk := split.Train[1]
	if len(split.Train) != 2 || len(split.Validation) != 1 || len(split.Test) != 1 || walk.Len() != 150 ||
		walk.Values[149][7] != (300+298)*50+7 {
		t.Errorf("walk %s has %d frames and ends in %v", walk.ID, walk.Len(), walk.Values[walk.Len()-1])
	}
}

func TestLoadMNIST(t *testing.T) {
	useDataFolder(t, dataFixture(t))
	split, err := LoadMNIST()
	noError(t, err)
	all := slices.Concat(split.Train, split.Validation, split.Test)
	if len(all) != 10 || len(split.Validation) != 1 || len(split.Test) != 1 {
		t.Fatalf("the parts have %d, %d and %d digits", len(split.Train), len(split.Validation), len(split.Test))
	}
	for i, digit := range all {
		if digit.Class != 9-i || int(digit.Pixels[30]) != 100+i {
			t.Errorf("digit %d is a %d with ink %d", i, digit.Class, digit.Pixels[30])
		}
	}
}

func TestMissingSetSaysWhatToRun(t *testing.T) {
	useDataFolder(t, nil)
	for name, load := range loaders {
		err := load()
		if !errors.Is(err, ErrMissing) || !strings.Contains(err.Error(), "odelab setup data "+string(name)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDefaultDir(t *testing.T) {
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("ODELAB_DATA", "")
	cache, cacheErr := os.UserCacheDir()
	dir, err := Dir()
	if noError(t, cacheErr, err); dir != filepath.Join(cache, "odelab", "data") {
		t.Errorf("got %s", dir)
	}
}

func FuzzReadStay(f *testing.F) {
	f.Add(busyStay)
	f.Add(emptyStay)
	f.Fuzz(func(t *testing.T, text string) {
		if stay, err := readStay(strings.NewReader(text), (*stayRecord).cleaned); err == nil {
			noError(t, series.Validate([]series.Series{stay}))
		}
	})
}
