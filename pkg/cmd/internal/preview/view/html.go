package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// page is a view that is being written as HTML.
type page struct {
	*view
	out strings.Builder
}

// HTML writes the report as one page, which has no script and loads nothing.
func HTML(w io.Writer, r *report.Report) error {
	p := &page{view: newView(r, medium{quote: markup.Code, groups: 20, names: 12})}
	p.out.WriteString(markup.PageStart("Scheduler preview"))
	p.summary()
	p.table()
	for _, l := range append(p.lists(), p.crowding()...) {
		p.section(l)
	}
	p.loads()
	p.out.WriteString(markup.PageEnd)
	_, err := io.WriteString(w, p.out.String())
	return err
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

func (p *page) summary() {
	p.printf(`<p class="lead">The scheduler decides which machine (node) runs each part of an application (pod). `+
		"Today this cluster uses %s out of %s. We tried the settings below on a copy of the cluster, and changed nothing in the real one.</p>\n",
		wording.Count(p.Today.Placement.NodesUsed, "node"), wording.Number(p.Today.Placement.Nodes))
	p.printf("<p><strong>%s</strong></p>\n", p.premise())
	for _, c := range p.subjects() {
		p.printf("<p class=\"conclusion %s\">%s</p>\n", tone(c), p.conclusion(c))
	}
	if len(p.candidates) > 0 {
		p.printf(`<p class="notes">The baseline is %s. A setting is safe if it refused no pod that the baseline would have placed `+
			"in the same situation, and put none on an unsuitable node.</p>\n",
			p.quote(p.baseline.name))
	}
	p.printf("<table class=\"usage\">\n<caption>Nodes in use</caption>\n")
	most := max(1, p.Today.Placement.Nodes, p.Baseline.Placement.Nodes)
	for _, c := range p.columns() {
		p.printf(`<tr><th scope="row">%s</th>`, markup.EscapeHTML(c.name))
		if !c.finished() {
			p.printf("<td></td><td>no forecast</td></tr>\n")
			continue
		}
		p.printf(`<td><div class="track" style="width:%d%%"><div class="%s" style="width:%.1f%%"></div></div></td><td>%s%s</td></tr>`+"\n",
			100*c.Placement.Nodes/most, tone(c), 100*float64(c.Placement.NodesUsed)/float64(max(1, c.Placement.Nodes)),
			outOf(c.spans().NodesUsed, c.Placement.Nodes), unplacedAside(c))
	}
	p.printf("</table>\n<p class=\"caveat\"><strong>This is a forecast, not a saving.</strong> Running pods do not move by themselves: " +
		"a new setting takes effect as they are restarted or replaced. A node that becomes free costs money until somebody, or an autoscaler, removes it, " +
		"and a cluster needs some spare room for failures and peaks. The figures count what pods request, not what they really use.</p>\n")
}

// unplacedAside keeps a setting that leaves pods out from looking thrifty.
func unplacedAside(c column) string {
	if c.spans().UnplacedPods.Max == 0 {
		return ""
	}
	return " <small>with " + countRange(c.spans().UnplacedPods, "pod") + " unplaced</small>"
}

// tone is a class of the style sheet.
func tone(c column) string {
	switch {
	case c.Verdict == report.Harmful || c.Verdict == report.DoesNotFit:
		return "harmful"
	case c.Verdict == report.Inconclusive || c.spans().DisplacedPods.Max > 0:
		return "doubtful"
	case c.Verdict == report.Safe:
		return "safe"
	default:
		return "neutral"
	}
}

func (p *page) header(corner string, columns []column) {
	p.printf("<thead><tr><th>%s</th>", corner)
	for _, c := range columns {
		p.printf(`<th scope="col">%s</th>`, markup.EscapeHTML(c.name))
	}
	p.printf("</tr></thead>\n")
}

func (p *page) table() {
	p.printf("<section>\n<h2>The figures</h2>\n<table class=\"figures\">\n")
	p.header("", p.columns())
	p.printf(`<tr><th scope="row">Verdict</th>`)
	verdicts := p.verdicts()
	for i, c := range p.columns() {
		p.printf(`<td class="verdict %s">%s</td>`, tone(c), markup.EscapeHTML(verdicts[i]))
	}
	p.printf("</tr>\n")
	for _, r := range p.figures() {
		class := "whole"
		if r.part {
			class = "part"
		}
		p.printf("<tr class=\"%s\"><th scope=\"row\">%s</th><td>%s</td></tr>\n", class, r.label, strings.Join(r.cells, "</td><td>"))
	}
	p.printf("</table>\n<p class=\"notes\">A node is used if it holds more than DaemonSet and static pods, which come with the node. %s</p>\n</section>\n",
		strings.Join(p.notes(), " "))
}

func (p *page) section(l list) {
	p.printf("<h2>%s</h2>\n<ul>\n", l.title)
	for _, e := range l.entries {
		if p.printf("<li>%s", e.subject); e.message != "" {
			p.printf(`<div class="message">%s</div>`, e.message)
		}
		p.printf("</li>\n")
	}
	if p.printf("</ul>\n"); l.more != "" {
		p.printf("<p>%s</p>\n", l.more)
	}
}
