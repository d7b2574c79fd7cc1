package datasets

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func serveMirror(t *testing.T, handler http.Handler) DownloadOptions {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return DownloadOptions{BaseURL: server.URL}
}

func TestDownloadFetchesKeepsAndRepairs(t *testing.T) {
	dir := useDataFolder(t, nil)
	mirror, gone := serveMirror(t, http.FileServerFS(dataFixture(t))), serveMirror(t, http.NotFoundHandler())
	for _, name := range Names() {
		noError(t, Download(t.Context(), name, mirror), loaders[name]())
		noError(t, Download(t.Context(), name, gone))

		noError(t, os.Truncate(filepath.Join(dir, folders[name], sources[name].bundles[0].files[0]), 50))
		if err := loaders[name](); err == nil || !strings.Contains(err.Error(), "odelab setup data") {
			t.Errorf("%s: a damaged file gave %v", name, err)
		}
		noError(t, Download(t.Context(), name, mirror), loaders[name]())
	}
	if err := Download(t.Context(), "../cifar", mirror); err == nil || !strings.Contains(err.Error(), "mnist") {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestBadDownloadLeavesNothing(t *testing.T) {
	files := dataFixture(t)
	for fault, send := range map[string]func(w http.ResponseWriter, content []byte){
		"not found": func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusNotFound) },
		"empty":     func(http.ResponseWriter, []byte) {},
		"web page":  func(w http.ResponseWriter, _ []byte) { _, _ = w.Write([]byte("<html>Please sign in</html>")) },
		"short":     func(w http.ResponseWriter, content []byte) { _, _ = w.Write(content[:len(content)-8]) },
		"cut off": func(w http.ResponseWriter, content []byte) {
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			_, _ = w.Write(content[:len(content)/2])
		},
		"changed byte": func(w http.ResponseWriter, content []byte) {
			content[len(content)/2] ^= 0x10
			_, _ = w.Write(content)
		},
	} {
		for _, name := range Names() {
			for _, bad := range sources[name].bundles[0].files {
				t.Run(fault+"/"+bad, func(t *testing.T) {
					dir := useDataFolder(t, nil)
					mirror := serveMirror(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
						if strings.HasSuffix(r.URL.Path, bad) {
							send(w, slices.Clone(files[r.URL.Path[1:]].Data))
						} else {
							http.FileServerFS(files).ServeHTTP(w, r)
						}
					}))
					err := Download(t.Context(), name, mirror)
					if left, _ := os.ReadDir(filepath.Join(dir, folders[name])); err == nil || len(left) > 0 {
						t.Errorf("got %v, and left %v", err, left)
					}
				})
			}
		}
	}
}

func TestPublishersFilesMustMatchTheirChecksums(t *testing.T) {
	publisher := sources[MNIST]
	publisher.url = serveMirror(t, http.FileServerFS(dataFixture(t))).BaseURL + "/mnist"
	err := publisher.install(t.Context(), publisher.bundles[0], t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("got %v", err)
	}
}

func TestDownloadIsCancelled(t *testing.T) {
	useDataFolder(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	stalled := serveMirror(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if err := Download(ctx, MNIST, stalled); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
