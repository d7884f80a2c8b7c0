package cmd

import (
	"errors"
	"io"
)

// interruptibleReader lets Ctrl-C end a command that waits for standard input.
type interruptibleReader struct {
	done   <-chan struct{}
	reader io.Reader
}

func (r interruptibleReader) Read(p []byte) (int, error) {
	var (
		n        int
		err      error
		buffer   = make([]byte, len(p))
		finished = make(chan struct{})
	)
	go func() {
		n, err = r.reader.Read(buffer)
		close(finished)
	}()
	select {
	case <-finished:
		return copy(p, buffer[:n]), err
	case <-r.done:
		return 0, errors.New("interrupted")
	}
}
