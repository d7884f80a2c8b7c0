package inpod

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	progressPeriod = 500 * time.Millisecond
	maxLineBytes   = 64 << 20
)

// ErrUnfinished is wrapped by the error for a log that ends before the rehearsal has.
var ErrUnfinished = errors.New("the rehearsal's log ends before its report")

// line is one line of the log, and has one of its fields.
type line struct {
	Progress *simulation.Progress `json:"progress,omitempty"`
	Report   *report.Report       `json:"report,omitempty"`
	Error    string               `json:"error,omitempty"`
}

type lineWriter struct {
	out        io.Writer
	progressAt time.Time
}

func (w *lineWriter) progress(now time.Time, progress simulation.Progress) {
	if now.Sub(w.progressAt) >= progressPeriod {
		w.progressAt = now
		_ = json.NewEncoder(w.out).Encode(line{Progress: &progress}) // end reports a broken output.
	}
}

func (w *lineWriter) end(result *report.Report, failure error) error {
	if failure != nil {
		return json.NewEncoder(w.out).Encode(line{Error: failure.Error()})
	}
	return json.NewEncoder(w.out).Encode(line{Report: result})
}

// Read reads the log of Container up to the report, or the error in its place. progress may be nil.
func Read(log io.Reader, progress func(simulation.Progress)) (*report.Report, error) {
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		var l line
		switch {
		case json.Unmarshal(lines.Bytes(), &l) != nil: // The log has standard error too.
		case l.Report != nil:
			return l.Report, nil
		case l.Error != "":
			return nil, errors.New(l.Error)
		case l.Progress != nil && progress != nil:
			progress(*l.Progress)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("the report is larger than %d MiB", maxLineBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnfinished, err)
	default:
		return nil, ErrUnfinished
	}
}
