package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/odelab/odelab/sciml/datasets"
)

// inventedStays is a data folder with 40 stays in set a and 20 in set b. Every third stay has a fast pulse and dies.
func inventedStays(t *testing.T) fstest.MapFS {
	t.Helper()
	folder, random := fstest.MapFS{}, rand.New(rand.NewPCG(1, 2))
	for i, set := range []string{"a", "b"} {
		stays, outcomes := fstest.MapFS{}, "RecordID,In-hospital_death\n"
		for n := range 40 / (i + 1) {
			id, death := 1000*(i+1)+n, n%3/2
			text := fmt.Sprintf("Time,Parameter,Value\n00:00,RecordID,%d\n00:00,Age,60\n00:00,Height,-1\n", id)
			for hour := 0; hour < 48; hour += 4 {
				text += fmt.Sprintf("%02d:%02d,HR,%d\n", hour, random.IntN(60), 70+50*death+random.IntN(10))
			}
			stays[fmt.Sprintf("%d.txt", id)] = &fstest.MapFile{Data: []byte(text)}
			outcomes += fmt.Sprintf("%d,%d\n", id, death)
		}
		var packed bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		archive := tar.NewWriter(compressor)
		if err := errors.Join(archive.AddFS(stays), archive.Close(), compressor.Close()); err != nil {
			t.Fatal(err)
		}
		folder["physionet2012/set-"+set+".tar.gz"] = &fstest.MapFile{Data: packed.Bytes()}
		folder["physionet2012/Outcomes-"+set+".txt"] = &fstest.MapFile{Data: []byte(outcomes)}
	}
	return folder
}

// serveStays points ODELAB_DATA at an empty folder, and returns the address of a loopback mirror of inventedStays.
func serveStays(t *testing.T) string {
	t.Helper()
	t.Setenv("ODELAB_DATA", t.TempDir())
	server := httptest.NewServer(http.FileServerFS(inventedStays(t)))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSetupDataDownloadsOnce(t *testing.T) {
	mirror := serveStays(t)
	for _, want := range []string{"Downloading", "Found"} {
		code, stdout, stderr := run(t, "setup", "data", "physionet", "--mirror", mirror)
		if code != 0 || strings.Count(stdout, want) != 2 || !strings.Contains(stdout, "ODC-By") {
			t.Errorf("exit code %d, output %q, error %q", code, stdout, stderr)
		}
	}
	if stays, err := datasets.LoadPhysioNet(datasets.SetB); err != nil || len(stays) != 20 {
		t.Errorf("loaded %d stays: %v", len(stays), err)
	}
}

func TestSetupDataNamesTheCauseOfAFailure(t *testing.T) {
	mirror := serveStays(t)
	for _, c := range []struct {
		line, want string
		code       int
	}{
		{"mnist", "404", exitFailure},
		{"", "physionet", exitUsage},
		{"cifar", "physionet", exitUsage},
		{"mnist mocap", "one of", exitUsage},
		{"mnist --mirror some/folder", "http://", exitUsage},
	} {
		code, _, stderr := run(t, append([]string{"setup", "data", "--mirror", mirror}, strings.Fields(c.line)...)...)
		if code != c.code || !strings.Contains(stderr, c.want) {
			t.Errorf("setup data %s: exit code %d, error %q", c.line, code, stderr)
		}
	}
}
