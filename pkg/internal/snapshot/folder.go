package snapshot

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
)

var (
	logName = regexp.MustCompile(`(?i)(^logs\.txt|\.log)($|[.-])`)
	// vitalName is that of a file that cannot be anything but nodes or pods.
	vitalName = regexp.MustCompile(`(?i)^(nodes|pods)\.(json|ya?ml)$`)

	mentionsObjects   = regexp.MustCompile(`"apiVersion"\s*:|"metadata"\s*:\s*\{\s*"(name|annotations|creationTimestamp)"|"kind"\s*:\s*"\w*List"|(?m)^[ -]*apiVersion:|^kind: *\w*List`)
	startsWithObjects = regexp.MustCompile(`\A(\s|#.*\n|[-\[{])*("kind"\s*:\s*"\w+",\s*|kind:\s*\w+\s*)?"?apiVersion"?\s*:`)
)

// folder is the files of a directory or of an archive, most of which may be of no use.
type folder struct {
	*reader
	name  string
	found bool
}

func (r *reader) readAll(name string, walk func(*folder) error) error {
	f := &folder{reader: r, name: name}
	r.amongOthers = true
	defer func() { r.amongOthers = false }()
	if err := walk(f); err != nil || f.found {
		return err
	}
	return r.describe(name, errNoObjects)
}

func (r *reader) readFolder(name, root string) error {
	return r.readAll(name, func(f *folder) error {
		return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return r.describe(path, err)
			}
			if info, err := os.Stat(path); isLog(path) || err == nil && !info.Mode().IsRegular() || err != nil && !isData(path) {
				return r.ctx.Err()
			}
			return r.describe(path, input.Open(r.ctx, path, nil, func(file io.Reader, size int64) error { return f.readMember(path, file, size) }))
		})
	})
}

// readArchive counts logs against the limit too, since they have to be unpacked to be passed.
func (r *reader) readArchive(name string, file io.Reader) error {
	left := r.left
	whole := meter{r.ctx, file, &left, errTooLarge}
	return r.readAll(name, func(f *folder) error {
		for members := tar.NewReader(whole); ; {
			header, err := members.Next()
			switch {
			case errors.Is(err, io.EOF):
				_, err = io.Copy(io.Discard, whole) // The checksum comes last.
				return r.describe(name, cutShort(err))
			case err != nil:
				return r.describe(name, cutShort(err))
			case header.Size > left:
				return r.describe(name, errTooLarge)
			case header.Typeflag != tar.TypeReg || isLog(header.Name):
				continue
			}
			path := nameOf(name) + "/" + strings.TrimPrefix(header.Name, "./")
			if err := f.readMember(path, members, header.Size); err != nil {
				return r.describe(path, cutShort(err))
			}
		}
	})
}

func plainName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".gz") }

func isData(path string) bool { return input.DataName.MatchString(plainName(path)) }

func isLog(path string) bool { return !isData(path) && logName.MatchString(filepath.Base(path)) }

func (f *folder) readMember(path string, file io.Reader, size int64) (err error) {
	if isData(path) {
		if file, err = unpacked(file); err != nil {
			return err
		}
	}
	var head []byte
	vital := vitalName.MatchString(plainName(path))
	err = f.read(path, file, size, func(start []byte) bool {
		head = bytes.Clone(start[:min(len(start), 4096)])
		return vital || isData(path) && mentionsObjects.Match(head) || startsWithObjects.Match(head)
	})
	switch {
	case !errors.Is(err, errNoObjects):
	case !vital:
		f.signs.noteSkipped(f.name, path, head)
		return f.ctx.Err()
	case len(head) == 0:
		err = fmt.Errorf("%w: it is empty", errCutShort)
	}
	f.found = true
	return err
}

// unpacked reads through gzip if the file starts as that does.
func unpacked(file io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(file, bufferBytes)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return buffered, nil
	}
	plain, err := gzip.NewReader(buffered)
	return bufio.NewReaderSize(complete{plain}, bufferBytes), cutShort(err)
}

func isTar(file *bufio.Reader) bool {
	const magic, at = "ustar", 257
	head, _ := file.Peek(at + len(magic) + 1)
	// Text has no zero byte, and a header pads its first name with them.
	return len(head) > at && bytes.HasPrefix(head[at:], []byte(magic)) && bytes.IndexByte(head, 0) >= 0
}

// complete names the end of a compressed file that comes too early, which a parser would take for the end of its own text.
type complete struct{ io.Reader }

func (c complete) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	return n, cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: the archive ends too early", errCutShort)
	}
	return err
}
