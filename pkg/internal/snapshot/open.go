package snapshot

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

var errNoObjects = errors.New("holds no Kubernetes objects")

// Open reads a cluster from files, folders and archives, and from stdin for "-".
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
	// amongOthers is true while the files of a folder or an archive are read, which nobody has chosen one by one.
	amongOthers bool

	left          int64
	yaml          guard.YAML
	serverVersion string
	signs         signs
}

func newReader(ctx context.Context, stdin io.Reader, use func(schema.GroupVersionKind, apiObject) error) *reader {
	return &reader{ctx: ctx, stdin: stdin, use: use, left: MaxBytes, yaml: guard.YAML{AliasMiB: maxAliasMiB}}
}

// readFile takes a tar archive for a folder, unless it is to hold manifests.
func (r *reader) readFile(path string) error {
	var within error
	err := r.open(path, func(file *bufio.Reader, size int64) error {
		if isTar(file) && !r.strict {
			within = r.readArchive(path, file)
			return nil
		}
		return r.read(path, file, size, func([]byte) bool { return true })
	})
	return cmp.Or(within, r.describe(path, err))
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

// open hands over a file, unpacked if it is compressed.
func (r *reader) open(path string, use func(file *bufio.Reader, size int64) error) error {
	return input.Open(r.ctx, path, r.stdin, func(file io.Reader, size int64) error {
		plain, err := unpacked(file)
		if err != nil {
			return err
		}
		return use(plain, size)
	})
}

// read scans a file, if its start is wanted. It has at least size bytes.
func (r *reader) read(path string, file io.Reader, size int64, wanted func(head []byte) bool) error {
	left := r.left
	text := bufio.NewReaderSize(input.Text(meter{r.ctx, file, &left, errTooLarge}), bufferBytes)
	switch head, err := headOf(text); {
	case err != nil:
		return err
	case !wanted(head):
		return errNoObjects
	case size > r.left:
		return errTooLarge
	}
	kinds := &kindSurvey{}
	surveyed := bufio.NewReaderSize(io.TeeReader(text, kinds), bufferBytes)
	err := r.scan(path, surveyed)
	if err != nil && r.amongOthers && !kinds.surelyNeeded && kindOfPath(path).Empty() {
		if _, rest := io.Copy(io.Discard, surveyed); rest == nil && kinds.needless() {
			err = errNoObjects
		}
	}
	r.left = left
	return err
}

func (r *reader) scan(path string, text *bufio.Reader) error {
	s := &scanner{ctx: r.ctx, use: r.use, strict: r.strict, file: nameOf(path), signs: &r.signs, yaml: &r.yaml, named: kindOfPath(path)}
	if err := s.scan(text); err != nil {
		return err
	}
	r.serverVersion = cmp.Or(r.serverVersion, s.serverVersion)
	if !s.found {
		return errNoObjects
	}
	return nil
}
