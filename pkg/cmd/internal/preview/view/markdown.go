package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// Markdown writes the report for a pull request.
func Markdown(w io.Writer, r *report.Report) error {
	v := newView(r, medium{quote: markup.CodeSpan, groups: 10, names: 8})
	var out strings.Builder
	out.WriteString("## Scheduler preview\n\n")
	for _, c := range v.subjects() {
		fmt.Fprintf(&out, "- %s\n", v.conclusion(c))
	}
	fmt.Fprintf(&out, "\n%s\n\n", v.premise())

	header := []string{v.today.name}
	for _, c := range v.rehearsed() {
		header = append(header, markup.CodeSpan(c.name))
	}
	markup.MarkdownRow(&out, "", header)
	out.WriteString("|---|" + strings.Repeat("--:|", len(header)) + "\n")
	markup.MarkdownRow(&out, "**Verdict**", v.verdicts())
	for _, r := range v.figures() {
		if r.part {
			r.label = "&emsp;" + r.label
		}
		markup.MarkdownRow(&out, r.label, r.cells)
	}
	fmt.Fprintf(&out, "\n%s\n", strings.Join(v.notes(), " "))

	for _, l := range append(v.lists(), v.crowding()...) {
		fmt.Fprintf(&out, "\n### %s\n\n", l.title)
		for _, e := range l.entries {
			if fmt.Fprintf(&out, "- %s\n", e.subject); e.message != "" {
				fmt.Fprintf(&out, "  - %s\n", e.message)
			}
		}
		if l.more != "" {
			fmt.Fprintf(&out, "\n%s\n", l.more)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
