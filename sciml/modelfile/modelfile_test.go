package modelfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"archive/zip"

	"github.com/gomlx/gomlx/ml/model"

	"github.com/odelab/odelab/sciml/modelfile"
)

type sizes struct{ Hidden int }

const kind = modelfile.Kind[sizes]("test")

func saved(t testing.TB) (path string, content []byte) {
	t.Helper()
	store := model.NewStore()
	store.VariableWithValue("/layer/weights", [][]float32{{1, -2, 3}, {4, 5, 6.5}})
	store.VariableWithValue("/count", int64(7)).SetTrainable(false)
	weights, err := modelfile.WeightsOf(store)
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(t.TempDir(), "test.model")
	if err := modelfile.Save(path, kind, sizes{3}, weights); err != nil {
		t.Fatal(err)
	}
	content, err = os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

func load(t testing.TB, content []byte) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "other.model")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	_, weights, err := modelfile.Load(path, kind)
	if err == nil {
		_, err = weights.Store()
	}
	return err
}

func archive(t testing.TB, manifest string, weights []byte) []byte {
	t.Helper()
	var content bytes.Buffer
	w := zip.NewWriter(&content)
	for name, data := range map[string][]byte{"model.json": []byte(manifest), "weights.bin": weights} {
		part, err := w.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = part.Write(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

func TestRoundTrip(t *testing.T) {
	path, _ := saved(t)
	description, weights, err := modelfile.Load(path, kind)
	if err != nil || description.Hidden != 3 {
		t.Fatal(description, err)
	}
	store, err := weights.Store()
	if err != nil {
		t.Fatal(err)
	}
	layer, count := store.GetVariable("/layer/weights"), store.GetVariable("/count")
	if !reflect.DeepEqual(layer.MustValue().Value(), [][]float32{{1, -2, 3}, {4, 5, 6.5}}) ||
		count.MustValue().Value() != int64(7) || !layer.Trainable || count.Trainable {
		t.Errorf("got %v and %v", layer.MustValue(), count.MustValue())
	}
}

// The bytes here follow the package's description of version 1, not Save.
func TestVersion1AsDocumented(t *testing.T) {
	path := filepath.Join(t.TempDir(), "v1.model")
	manifest := `{"version": 1, "kind": "test", "description": {"Hidden": 2},
		"variables": [{"path": "/w", "dtype": "Float32", "dimensions": [2], "trainable": true}]}`
	if err := os.WriteFile(path, archive(t, manifest, []byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0}), 0o600); err != nil {
		t.Fatal(err)
	}
	_, weights, err := modelfile.Load(path, kind)
	if err != nil {
		t.Fatal(err)
	}
	store, err := weights.Store()
	if err != nil || !reflect.DeepEqual(store.GetVariable("/w").MustValue().Value(), []float32{1, -2}) {
		t.Fatal(weights, err)
	}
}

func TestBadFiles(t *testing.T) {
	path, good := saved(t)
	for length := 0; length < len(good); length += 7 {
		if err := load(t, good[:length]); !errors.Is(err, modelfile.ErrFormat) {
			t.Fatalf("cut to %d bytes: %v", length, err)
		}
	}
	flipped := bytes.Replace(good, []byte{0, 0, 0xd0, 0x40}, []byte{0, 0, 0xd1, 0x40}, 1) // the weight 6.5
	huge := `{"version": 1, "kind": "test", "variables": [{"dtype": "Float32", "dimensions": [4611686018427387904, 4]}]}`
	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"a table":       {[]byte("id,t,x\n1,0,2\n"), modelfile.ErrFormat},
		"a changed bit": {flipped, modelfile.ErrFormat},
		"a huge shape":  {archive(t, huge, nil), modelfile.ErrFormat},
		"a later one":   {archive(t, `{"version": 2, "variables": "changed"}`, nil), modelfile.ErrVersion},
		"another kind":  {archive(t, `{"version": 1, "kind": "other"}`, nil), modelfile.ErrKind},
	} {
		if err := load(t, c.content); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if _, _, err := modelfile.Load(path+".missing", kind); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestFailedSaveKeepsTheOldFile(t *testing.T) {
	path, before := saved(t)
	if err := modelfile.Save(path, modelfile.Kind[func()]("test"), func() {}, nil); err == nil {
		t.Fatal("a description that is not JSON was saved")
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the old file has changed")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(
		`{"version": 1, "kind": "test", "description": {},
		"variables": [{"path": "/w", "dtype": "Int8", "dimensions": [2]}]}`,
		[]byte{1, 2},
	)
	f.Fuzz(func(t *testing.T, manifest string, weights []byte) {
		_ = load(t, archive(t, manifest, weights)) // Any error will do, but no panic.
	})
}

func Example() {
	const kind = modelfile.Kind[sizes]("my model")
	folder, _ := os.MkdirTemp("", "example")
	path := filepath.Join(folder, "my.model")

	store := model.NewStore()
	store.VariableWithValue("/weights", []float32{1, 2})
	weights, err := modelfile.WeightsOf(store)
	if err == nil {
		err = modelfile.Save(path, kind, sizes{Hidden: 2}, weights)
	}
	if err != nil {
		log.Fatal(err)
	}

	description, weights, err := modelfile.Load(path, kind)
	fmt.Println(description.Hidden, weights[0].Path, err, os.RemoveAll(folder))
	// Output: 2 /weights <nil> <nil>
}
