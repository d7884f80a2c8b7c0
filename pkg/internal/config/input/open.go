package input

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

var (
	// DataName matches the name of a YAML or JSON file.
	DataName = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)
	// ErrNotText is for a file in which [Text] leaves a zero byte.
	ErrNotText = errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark")
)

// Open hands a file, or stdin, to read. The size is zero if it is not known.
func Open(ctx context.Context, path string, stdin io.Reader, read func(file io.Reader, size int64) error) error {
	if path == Stdin {
		return read(stdin, 0)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// Only closing a pipe ends a read that waits for it.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return read(file, info.Size())
}

// Text reads a file as any editor or shell saves it, and replaces what it cannot decode.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Folder returns the root from which to walk a path, if it is a folder. With the separator, a link to one is followed.
func Folder(path string) (root string, isFolder bool) {
	info, err := os.Stat(path)
	return path + string(filepath.Separator), path != Stdin && err == nil && info.IsDir()
}

// WithoutPath is for a message that names the file itself.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
