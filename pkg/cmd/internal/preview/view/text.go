package view

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const textWidth = 110

// Text writes the report for a terminal.
func Text(w io.Writer, r *report.Report) error {
	v := newView(r, medium{quote: printer.Escape, groups: 6, names: 3})
	var out strings.Builder
	wrap(&out, "", v.premise())
	out.WriteString("\n")
	if err := printer.Tables(&out, v.textTable()); err != nil {
		return err
	}
	out.WriteString("\n")
	for _, note := range v.notes() {
		wrap(&out, "", note)
	}
	for _, l := range v.lists() {
		out.WriteString("\n")
		wrap(&out, "", l.title+":")
		for _, e := range l.entries {
			wrap(&out, "  ", e.subject)
			wrap(&out, "      ", e.message)
		}
		wrap(&out, "  ", l.more)
	}
	out.WriteString("\n")
	for _, c := range v.subjects() {
		wrap(&out, "", v.conclusion(c))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (v *view) textTable() printer.Table {
	header := []string{""}
	for _, c := range v.columns() {
		header = append(header, c.name)
	}
	table := printer.Table{header, append([]string{"Verdict"}, v.verdicts()...)}
	for _, r := range v.figures() {
		if r.part {
			r.label = "  " + r.label
		}
		table = append(table, append([]string{r.label}, r.cells...))
	}
	return table
}

// wrap indents the later lines further, so that no message can pass for a line of ours.
func wrap(out *strings.Builder, indent, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		switch {
		case line == "":
			line = indent + word
		case utf8.RuneCountInString(line+word) >= textWidth:
			out.WriteString(line + "\n")
			line = indent + "  " + word
		default:
			line += " " + word
		}
	}
	if line != "" {
		out.WriteString(line + "\n")
	}
}
