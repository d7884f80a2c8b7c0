package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxBytes limits the files of one snapshot. With 5,000 nodes and 150,000 pods, kubectl prints a few GiB.
	MaxBytes int64 = 8 << 30
	// maxPieceBytes limits what is parsed at once. etcd takes no object above 1.5 MiB.
	maxPieceBytes = 16 << 20
	// maxAliasMiB is how much YAML aliases may add to all files together.
	maxAliasMiB = 16
	bufferBytes = 64 << 10
)

var (
	errTooLarge      = fmt.Errorf("takes the snapshot over the limit of %d GiB", MaxBytes>>30)
	errPieceTooLarge = fmt.Errorf("has an object larger than the limit of %d MiB", maxPieceBytes>>20)
	errCutShort      = errors.New("is cut short")
)

// meter stops reading when its context ends or nothing is left of an allowance.
type meter struct {
	ctx      context.Context
	from     io.Reader
	left     *int64
	exceeded error
}

func (m meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	if *m.left < 0 {
		return 0, m.exceeded
	}
	n, err := m.from.Read(p)
	*m.left -= int64(n)
	return n, err
}

var (
	logsStart = []byte("==== START logs for ")
	logsEnd   = []byte("==== END logs for ")
	dumpEnd   = []byte("Cluster info dumped to ")
)

// withoutLogs leaves out the logs that kubectl cluster-info dump prints between its lists.
type withoutLogs struct {
	text    *bufio.Reader
	pending []byte
	midLine bool
	// end is the marker that ends the log being read. A log can hold other markers, and need not end its last line.
	end []byte
	// tail is the end of what has been read of a log's long line.
	tail []byte
	err  error
}

func (w *withoutLogs) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(w.pending) > 0 || w.err == nil) {
		if len(w.pending) == 0 {
			w.next()
		}
		copied := copy(p[n:], w.pending)
		n, w.pending = n+copied, w.pending[copied:]
	}
	if n > 0 {
		return n, nil
	}
	return 0, w.err
}

func (w *withoutLogs) next() {
	line, err := w.text.ReadSlice('\n')
	starts := !w.midLine
	if w.midLine = errors.Is(err, bufio.ErrBufferFull); !w.midLine {
		w.err = err
	}
	switch {
	case w.end != nil:
		w.tail = append(w.tail, line...)
		if bytes.Contains(w.tail, w.end) {
			w.end = nil
		}
		w.tail = append(w.tail[:0], w.tail[max(0, len(w.tail)-len(w.end)):]...)
	case starts && bytes.HasPrefix(line, logsStart):
		w.end = append(bytes.Clone(logsEnd), bytes.TrimSpace(line[len(logsStart):])...)
	case starts && bytes.HasPrefix(line, dumpEnd):
	default:
		w.pending = line
		return
	}
	if w.end != nil && errors.Is(w.err, io.EOF) {
		w.err = fmt.Errorf("%w: it ends within a container's log", errCutShort)
	}
}
