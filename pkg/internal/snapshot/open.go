package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

var errNoObjects = errors.New("holds no Kubernetes objects")

// Open reads a cluster from files, from folders, and from stdin for "-".
func Open(ctx context.Context, paths []string, stdin io.Reader) (*Files, error) {
	files := newFiles()
	r := newReader(ctx, stdin, files.add)
	for _, path := range paths {
		var err error
		if root, isFolder := input.Folder(path); isFolder {
			err = r.readFolder(path, root)
		} else {
			err = r.readFile(path)
		}
		if err != nil {
			return nil, err
		}
	}
	files.recorded = r.serverVersion
	files.noteGaps(&r.signs)
	if err := cmp.Or(files.addNamespaces(), files.matchOwners()); err != nil {
		return nil, err
	}
	return files, nil
}

// prepare makes an object from a file like one from a cluster.
func prepare(kind schema.GroupVersionKind, object apiObject) {
	trim(object)
	identify(kind, object)
	applyDefaults(object)
}

// reader reads files, which share one limit.
type reader struct {
	ctx    context.Context
	stdin  io.Reader
	use    func(schema.GroupVersionKind, apiObject) error
	strict bool

	left          int64
	yaml          guard.YAML
	serverVersion string
	signs         signs
}

func newReader(ctx context.Context, stdin io.Reader, use func(schema.GroupVersionKind, apiObject) error) *reader {
	return &reader{ctx: ctx, stdin: stdin, use: use, left: MaxBytes, yaml: guard.YAML{AliasMiB: maxAliasMiB}}
}

func (r *reader) readFile(path string) error {
	return r.describe(path, r.read(path, func([]byte) bool { return true }))
}

func (r *reader) describe(path string, err error) error {
	if err == nil || r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	return fmt.Errorf("%s: %w", nameOf(path), input.WithoutPath(err))
}

func nameOf(path string) string {
	if path == input.Stdin {
		return "standard input"
	}
	return path
}

// read scans a file, if its start is wanted.
func (r *reader) read(path string, wanted func(head []byte) bool) error {
	return input.Open(r.ctx, path, r.stdin, func(file io.Reader, size int64) error {
		left := r.left
		raw := bufio.NewReaderSize(meter{r.ctx, file, &left, errTooLarge}, bufferBytes)
		text := bufio.NewReaderSize(input.Text(raw), bufferBytes)
		switch head, err := headOf(text); {
		case err != nil:
			return err
		case !wanted(head):
			return errNoObjects
		case size > r.left:
			return errTooLarge
		}
		err := r.scan(path, text)
		r.left = left
		return err
	})
}

func (r *reader) scan(path string, text *bufio.Reader) error {
	s := &scanner{ctx: r.ctx, use: r.use, strict: r.strict, file: nameOf(path), signs: &r.signs, yaml: &r.yaml, named: cmp.Or(kindNamed(path), kindNamed(filepath.Dir(path)))}
	if err := s.scan(text); err != nil {
		return err
	}
	r.serverVersion = cmp.Or(r.serverVersion, s.serverVersion)
	if !s.found {
		return errNoObjects
	}
	return nil
}

var (
	logName = regexp.MustCompile(`(?i)(^logs\.txt|\.log)($|[.-])`)
	// vitalName is that of a file that cannot be anything but nodes or pods.
	vitalName = regexp.MustCompile(`(?i)^(nodes|pods)\.(json|ya?ml)(\.gz)?$`)

	mentionsObjects   = regexp.MustCompile(`"apiVersion"\s*:|"metadata"\s*:\s*\{\s*"(name|annotations|creationTimestamp)"|"kind"\s*:\s*"\w*List"|(?m)^[ -]*apiVersion:|^kind: *\w*List`)
	startsWithObjects = regexp.MustCompile(`\A(\s|#.*\n|[-\[{])*("kind"\s*:\s*"\w+",\s*|kind:\s*\w+\s*)?"?apiVersion"?\s*:`)
)

func (r *reader) readFolder(folder, root string) error {
	found := false
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return r.describe(path, err)
		}
		name := entry.Name()
		isData := input.DataName.MatchString(name)
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || !isData && (err != nil || logName.MatchString(name)) {
			return r.ctx.Err()
		}
		var head []byte
		empty := false
		err = r.read(path, func(start []byte) bool {
			empty, head = len(start) == 0, bytes.Clone(start[:min(len(start), 4096)])
			return vitalName.MatchString(name) || isData && mentionsObjects.Match(head) || startsWithObjects.Match(head)
		})
		switch {
		case empty && vitalName.MatchString(name):
			err = fmt.Errorf("%w: it is empty", errCutShort)
		case errors.Is(err, errNoObjects) && !vitalName.MatchString(name):
			r.signs.noteSkipped(folder, path, head)
			return r.ctx.Err()
		}
		found = true
		return r.describe(path, err)
	})
	if err == nil && !found {
		return r.describe(folder, errNoObjects)
	}
	return err
}
