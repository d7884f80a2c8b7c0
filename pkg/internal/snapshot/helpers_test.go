package snapshot

import (
	"archive/tar"
	"compress/gzip"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const shopPath = "testdata/shop.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openText(t testing.TB, text string) *Files {
	t.Helper()
	files, err := Open(t.Context(), []string{"-"}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func objectsOf(t testing.TB, source Source, apiVersion, kind string) (objects []apiObject) {
	t.Helper()
	list, err := source.List(t.Context(), resourceOf(schema.FromAPIVersionAndKind(apiVersion, kind)))
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range list.Objects {
		objects = append(objects, must(Decode(list.Kind, object)).(apiObject))
	}
	return objects
}

// contents has the objects of the stable kinds that Write writes.
func contents(t testing.TB, source Source) (objects []apiObject) {
	t.Helper()
	for _, k := range knownKinds {
		if k.version != "" {
			objects = append(objects, objectsOf(t, source, k.groupVersionKind().GroupVersion().String(), k.kind)...)
		}
	}
	return objects
}

func inventory(objects []apiObject) string {
	var names []string
	for _, object := range objects {
		names = append(names, filepath.ToSlash(filepath.Join(object.GetObjectKind().GroupVersionKind().Kind, object.GetNamespace(), object.GetName())))
	}
	return strings.Join(names, " ")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	must(writer.Write([]byte(text)))
	must(0, writer.Close())
	return packed.String()
}

func tarred(files map[string]string) string {
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(0, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		must(writer.Write([]byte(files[name])))
	}
	must(0, writer.Close())
	return archive.String()
}
