package view

import (
	"io"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// Text writes the report for a terminal.
func Text(w io.Writer, r *report.Report) error {
	v := newView(r, medium{quote: printer.Escape, groups: 6, names: 3})
	var out strings.Builder
	markup.Wrap(&out, "", v.premise())
	out.WriteString("\n")
	if err := printer.Tables(&out, v.textTable()); err != nil {
		return err
	}
	out.WriteString("\n")
	for _, note := range v.notes() {
		markup.Wrap(&out, "", note)
	}
	for _, l := range v.lists() {
		out.WriteString("\n")
		markup.Wrap(&out, "", l.title+":")
		for _, e := range l.entries {
			markup.Wrap(&out, "  ", e.subject)
			markup.Wrap(&out, "      ", e.message)
		}
		markup.Wrap(&out, "  ", l.more)
	}
	out.WriteString("\n")
	for _, c := range v.subjects() {
		markup.Wrap(&out, "", v.conclusion(c))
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
