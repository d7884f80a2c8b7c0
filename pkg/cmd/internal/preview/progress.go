package preview

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
)

const clearLine = "\r\x1b[K"

// progress is one line that rewrites itself. It prints nothing unless it has a terminal.
type progress struct {
	terminal *os.File
	runs     int
	shownAt  time.Time
}

func newProgress(w io.Writer, runs int) *progress {
	p := &progress{runs: runs}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
		p.print("Reading the cluster...")
	}
	return p
}

func (p *progress) show(now simulation.Progress) {
	if p.terminal == nil || time.Since(p.shownAt) < 100*time.Millisecond {
		return
	}
	p.shownAt = time.Now()
	line := fmt.Sprintf("Rehearsed %d of %d pods", now.Done, now.Pods)
	if now.Run > 0 {
		line = fmt.Sprintf("Restarted %d of %d pods", now.Done, now.Pods)
	}
	if now.Run > 0 && p.runs > 1 {
		line += fmt.Sprintf(" in run %d of %d", now.Run, p.runs)
	}
	p.print(line + " with " + printer.Escape(now.Label))
}

// print cuts a line that would wrap, since only its last row could be cleared.
func (p *progress) print(line string) {
	if width, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && width > 0 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	fmt.Fprint(p.terminal, clearLine, line)
}

func (p *progress) clear() {
	if p.terminal != nil {
		fmt.Fprint(p.terminal, clearLine)
	}
}
