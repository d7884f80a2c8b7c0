package inpod

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// The operator writes each line of progress to the status, so its lines grow rarer, down to one in longestPeriod.
	progressPeriod, longestPeriod = 500 * time.Millisecond, 10 * time.Second
	maxLineBytes                  = 64 << 20
)

// ErrUnfinished is wrapped by the error for a log that ends before the rehearsal has.
var ErrUnfinished = errors.New("the rehearsal's log ends before its report")

// line is one line of the log. It has a step with the progress so far, or one of the other fields.
type line struct {
	Step     int                  `json:"step,omitempty"`
	Progress *simulation.Progress `json:"progress,omitempty"`
	Verdict  *v1alpha1.Rehearsal  `json:"verdict,omitempty"`
	Report   *report.Report       `json:"report,omitempty"`
	Error    string               `json:"error,omitempty"`
}

type lineWriter struct {
	out io.Writer
	// sparingSince is when a job of the operator's began.
	sparingSince time.Time

	mu      sync.Mutex
	last    line
	nextAt  time.Time
	decided bool
}

// step tells that the job has come further. progress is nil for a part of the cluster that has been read.
func (w *lineWriter) step(now time.Time, progress *simulation.Progress) {
	w.mu.Lock()
	defer w.mu.Unlock()
	first := progress != nil && w.last.Progress == nil
	if w.last.Step++; progress != nil {
		w.last.Progress = progress
	}
	if w.decided || !first && now.Before(w.nextAt) {
		return
	}
	if w.nextAt = now.Add(progressPeriod); !w.sparingSince.IsZero() {
		w.nextAt = now.Add(min(max(progressPeriod, now.Sub(w.sparingSince)/5), longestPeriod))
	}
	_ = json.NewEncoder(w.out).Encode(w.last) // end reports a broken output.
}

// verdict stays the last line until the end, since the operator reads only the last few.
func (w *lineWriter) verdict(summary *v1alpha1.Rehearsal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.decided = true
	_ = json.NewEncoder(w.out).Encode(line{Verdict: summary}) // The termination message has it too.
}

func (w *lineWriter) end(result *report.Report, failure error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.decided = true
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

// News is what the end of a running job's log says.
type News struct {
	// Step grows while the job gets on. It is 0 if the log does not tell.
	Step int
	simulation.Progress
	// Verdict is the summary without its forecast.
	Verdict *v1alpha1.Rehearsal
}

// ReadNews takes the last lines of a log.
func ReadNews(log string) (news News) {
	for text := range strings.Lines(log) {
		var l line
		// A library that logs a user's text of several lines indents it.
		if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &l) != nil {
			continue
		}
		if news.Step = max(news.Step, l.Step); l.Progress != nil {
			news.Progress = *l.Progress
		}
		if l.Verdict != nil {
			news.Verdict = l.Verdict
		}
	}
	return news
}
