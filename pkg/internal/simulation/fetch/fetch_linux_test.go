package fetch

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// layerOf has one entry, which may claim more bytes than it has.
func layerOf(t *testing.T, header tar.Header, content string) v1.Layer {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	header.Size = max(header.Size, int64(len(content)))
	check(t, writer.WriteHeader(&header))
	_, err := io.WriteString(writer, content)
	check(t, err)
	_ = writer.Close()
	return static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer)
}

func scheduler(t *testing.T, content string) v1.Layer {
	return layerOf(t, tar.Header{Name: "./usr/local/bin/kube-scheduler"}, content)
}

func imageOf(t *testing.T, architecture string, layers ...v1.Layer) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture})
	check(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	check(t, err)
	return image
}

// shelf is a registry with one image, and a user who has an empty cache.
type shelf struct {
	image, home string
	store       http.Handler
	// front, once set, answers in place of store.
	front atomic.Pointer[http.HandlerFunc]
}

func newShelf(t *testing.T, content remote.Taggable) *shelf {
	s := &shelf{home: t.TempDir(), store: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG"} {
		t.Setenv(variable, s.home)
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	s.intercept(s.store.ServeHTTP)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.front.Load())(w, r) }))
	t.Cleanup(server.Close)
	s.image = server.Listener.Addr().String() + "/kube-scheduler:v1.34.3"
	ref, err := name.ParseReference(s.image)
	check(t, err)
	check(t, remote.Push(ref, content))
	return s
}

func (s *shelf) intercept(front http.HandlerFunc) { s.front.Store(&front) }

func (s *shelf) expectProgram(t *testing.T, want string) (progress string) {
	t.Helper()
	var said strings.Builder
	path, err := Scheduler(t.Context(), s.image, &said)
	check(t, err)
	content, err := os.ReadFile(path)
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	if string(content) != want || info.Mode() != 0o700 {
		t.Errorf("the program is %q with mode %s, want %q for the user alone", content, info.Mode(), want)
	}
	return said.String()
}

func (s *shelf) expectRefusal(t *testing.T, cause string) {
	t.Helper()
	_, err := Scheduler(t.Context(), s.image, nil)
	for _, want := range []string{cause, s.image} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
	s.expectEmptyCache(t)
}

func (s *shelf) expectEmptyCache(t *testing.T) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(s.home, "*", "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestTheTopmostProgramForThisMachineIsDownloadedOnce(t *testing.T) {
	entry := func(architecture string, layers ...v1.Layer) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: imageOf(t, architecture, layers...), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}}
	}
	s := newShelf(t, mutate.AppendManifests(empty.Index, entry("other", scheduler(t, "foreign")),
		entry(runtime.GOARCH, scheduler(t, "old"), scheduler(t, "new"), layerOf(t, tar.Header{Name: "etc/motd"}, "hello"))))
	if progress := s.expectProgram(t, "new"); !strings.Contains(progress, s.image) {
		t.Errorf("the download was announced as %q", progress)
	}
	s.intercept(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a cached program caused a request for %s", r.URL)
	})
	if progress := s.expectProgram(t, "new"); progress != "" {
		t.Errorf("a cached program was announced as %q", progress)
	}
}

func TestAPrivateRegistryGetsTheUsersCredentials(t *testing.T) {
	s := newShelf(t, imageOf(t, runtime.GOARCH, scheduler(t, "private")))
	s.intercept(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "reader" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.store.ServeHTTP(w, r)
	})
	s.expectRefusal(t, "401")
	host, _, _ := strings.Cut(s.image, "/")
	check(t, os.WriteFile(filepath.Join(s.home, "config.json"), fmt.Appendf(nil, `{"auths":{%q:{"username":"reader","password":"secret"}}}`, host), 0o600))
	s.expectProgram(t, "private")
}

func TestAnUnusableImageIsRefused(t *testing.T) {
	for cause, image := range map[string]v1.Image{
		"it has no":          imageOf(t, runtime.GOARCH, layerOf(t, tar.Header{Name: "bin/kube-scheduler"}, "elsewhere")),
		"not a regular file": imageOf(t, runtime.GOARCH, layerOf(t, tar.Header{Name: pathInImage, Typeflag: tar.TypeSymlink, Linkname: "sh"}, "")),
		"larger than":        imageOf(t, runtime.GOARCH, layerOf(t, tar.Header{Name: pathInImage, Size: maxLayerBytes + 1}, "")),
		"and this machine":   imageOf(t, "other", scheduler(t, "foreign")),
	} {
		t.Run(cause, func(t *testing.T) { newShelf(t, image).expectRefusal(t, cause) })
	}
}

func TestALayerThatDoesNotMatchItsDigestIsRefused(t *testing.T) {
	s := newShelf(t, imageOf(t, runtime.GOARCH, scheduler(t, "genuine")))
	s.intercept(func(w http.ResponseWriter, r *http.Request) {
		stored := httptest.NewRecorder()
		s.store.ServeHTTP(stored, r)
		w.Header().Set("Content-Type", stored.Header().Get("Content-Type"))
		_, _ = w.Write(bytes.ReplaceAll(stored.Body.Bytes(), []byte("genuine"), []byte("damaged")))
	})
	s.expectRefusal(t, "checksum")
}

func TestAnInterruptedDownloadLeavesNothing(t *testing.T) {
	layer := scheduler(t, "slow")
	digest, err := layer.Digest()
	check(t, err)
	s := newShelf(t, imageOf(t, runtime.GOARCH, layer))
	ctx, interrupt := context.WithCancel(t.Context())
	s.intercept(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, digest.String()) {
			s.store.ServeHTTP(w, r)
			return
		}
		interrupt()
		<-r.Context().Done()
	})
	if _, err := Scheduler(ctx, s.image, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	s.expectEmptyCache(t)
}

type counter struct{ requests int }

func (c *counter) RoundTrip(*http.Request) (*http.Response, error) {
	c.requests++
	return &http.Response{Body: http.NoBody}, nil
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://mirror.example": true, "http://localhost:5000": true, "http://127.0.0.1:5000": true, "http://[::1]:5000": true,
		"http://mirror.local": false, "http://192.0.2.1": false, "http://127.0.0.1.example": false,
	} {
		next := &counter{}
		response, err := encrypted{next}.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
		if err == nil {
			check(t, response.Body.Close())
		}
		if (err == nil) != allowed || (next.requests == 1) != allowed {
			t.Errorf("%s: %d requests and the error %v", url, next.requests, err)
		}
	}
}
