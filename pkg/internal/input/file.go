package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

const limitMiB = 4

// readFile returns the content of a file, or of stdin for "-". Errors do not repeat the file's name.
func readFile(name string, stdin io.Reader) ([]byte, error) {
	if name != Stdin {
		file, err := os.Open(name)
		if err != nil {
			return nil, withoutPath(err)
		}
		defer func() { _ = file.Close() }()
		stdin = file
	}
	data, err := io.ReadAll(io.LimitReader(stdin, limitMiB<<20+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(data) > limitMiB<<20 {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", limitMiB)
	}
	return data, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
