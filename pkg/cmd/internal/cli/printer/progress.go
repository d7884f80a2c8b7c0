package printer

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const clearLine = "\r\x1b[K"

// Progress is one line that rewrites itself. It prints nothing unless it has a terminal.
type Progress struct {
	terminal *os.File
	shownAt  time.Time
}

// NewProgress begins with the reading of the cluster.
func NewProgress(w io.Writer) *Progress {
	p := &Progress{}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
		fmt.Fprint(file, clearLine, "Reading the cluster...")
	}
	return p
}

// Show may be called often. It cuts a line that would wrap, since only its last row could be cleared.
func (p *Progress) Show(format string, args ...any) {
	if p.terminal == nil || time.Since(p.shownAt) < 100*time.Millisecond {
		return
	}
	p.shownAt = time.Now()
	line := Escape(fmt.Sprintf(format, args...))
	if width, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && width > 0 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	fmt.Fprint(p.terminal, clearLine, line)
}

// Clear leaves the cursor at the start of an empty line.
func (p *Progress) Clear() {
	if p.terminal != nil {
		fmt.Fprint(p.terminal, clearLine)
	}
}
