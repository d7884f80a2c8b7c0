package drill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

func asText(result *report.Drills) string {
	v := &view{Drills: result, quote: printer.Escape, rows: 5, names: 3}
	var out, table strings.Builder
	markup.Wrap(&out, "", v.answer())
	rows, more := v.failures()
	cells := printer.Table{{"PROBLEM", "WORKLOAD", "LEFT", "DRILL"}}
	for _, r := range rows {
		cells = append(cells, []string{string(r.Problem), v.subject(r), left(r.Damage), v.occasion(r)})
	}
	_ = printer.Tables(&table, cells) // A builder takes everything.
	if lines := strings.SplitAfter(table.String(), "\n"); len(rows) > 0 {
		out.WriteString("\n" + lines[0])
		for i, r := range rows {
			out.WriteString(lines[i+1])
			markup.Wrap(&out, "    ", "Why: "+v.why(r))
			markup.Wrap(&out, "    ", "Remedy: "+v.remedy(r))
		}
	}
	markup.Wrap(&out, "", more)
	for _, l := range v.lists() {
		out.WriteString("\n" + l.title + ":\n")
		for _, entry := range l.entries {
			markup.Wrap(&out, "  ", entry)
		}
	}
	out.WriteString("\n")
	for _, note := range v.notes() {
		markup.Wrap(&out, "", note)
	}
	return out.String()
}

func asMarkdown(result *report.Drills) string {
	v := &view{Drills: result, quote: markup.CodeSpan, rows: 10, names: 8}
	var out strings.Builder
	fmt.Fprintf(&out, "## Drills\n\n%s\n", v.answer())
	rows, more := v.failures()
	if len(rows) > 0 {
		out.WriteString("\n| Problem | Workload | Left | Drill | Why | Remedy |\n|---|---|---|---|---|---|\n")
	}
	for _, r := range rows {
		markup.MarkdownRow(&out, string(r.Problem), []string{v.subject(r), left(r.Damage), v.occasion(r), v.why(r), v.remedy(r)})
	}
	if more != "" {
		fmt.Fprintf(&out, "\n%s\n", more)
	}
	for _, l := range v.lists() {
		fmt.Fprintf(&out, "\n### %s\n\n- %s\n", l.title, strings.Join(l.entries, "\n- "))
	}
	fmt.Fprintf(&out, "\n%s\n", strings.Join(v.notes(), " "))
	return out.String()
}

// tones are classes of the style sheet, and marks say the same without colour.
var (
	tones = map[report.DrillVerdict]string{report.Passes: "safe", report.Fails: "harmful", report.CannotTell: "doubtful", "": "neutral"}
	marks = map[report.DrillVerdict]string{report.Passes: "✓ ", report.Fails: "✗ ", report.CannotTell: "? "}
)

func asHTML(result *report.Drills) string {
	v := &view{Drills: result, quote: markup.EscapeHTML, rows: 12, names: 12}
	var out strings.Builder
	fmt.Fprintf(&out, "%s<p class=\"conclusion %s\">%s</p>\n", markup.PageStart("Drills"), tones[v.Verdict], v.answer())
	v.nodeMap(&out)
	if rows, more := v.failures(); len(rows) > 0 {
		out.WriteString("<h2>What fails</h2>\n<table class=\"findings\">\n<thead><tr><th>Problem</th><th>Workload</th><th>Left</th><th>Drill</th></tr></thead>\n")
		for _, r := range rows {
			fmt.Fprintf(&out, `<tbody><tr><td class="verdict harmful">%s</td><td><code>%s</code></td><td class="left">%s</td><td>%s</td></tr>`+
				`<tr class="detail"><td></td><td colspan="3"><p>Why: %s</p><p><strong>Remedy:</strong> %s</p></td></tr></tbody>`+"\n",
				r.Problem, v.subject(r), left(r.Damage), v.occasion(r), v.why(r), v.remedy(r))
		}
		fmt.Fprintf(&out, "</table>\n<p>%s</p>\n", more)
	}
	for _, l := range v.lists() {
		fmt.Fprintf(&out, "<h2>%s</h2>\n<ul>\n<li>%s</li>\n</ul>\n", l.title, strings.Join(l.entries, "</li>\n<li>"))
	}
	fmt.Fprintf(&out, "<p class=\"notes\">%s</p>\n%s", strings.Join(v.notes(), " "), markup.PageEnd)
	return out.String()
}

// nodeMap has a column for each zone, and a row for each pool.
func (v *view) nodeMap(out *strings.Builder) {
	var zones, pools []string
	cells := map[[2]string][]report.DrilledNode{}
	for _, n := range v.Nodes {
		zones, pools = enter(zones, n.Zone), enter(pools, n.Pool)
		cells[[2]string{n.Pool, n.Zone}] = append(cells[[2]string{n.Pool, n.Zone}], n)
	}
	slices.Sort(zones)
	slices.Sort(pools)
	what := "its " + string(v.Drills.Drills[0].Kind)
	if slices.ContainsFunc(v.Drills.Drills, func(d report.Drill) bool { return d.Kind == report.Drain }) {
		what = "its drain"
	}
	out.WriteString("<h2>Which nodes can go</h2>\n<p class=\"legend\">")
	for _, verdict := range []report.DrillVerdict{report.Passes, report.Fails, report.CannotTell, ""} {
		words := map[report.DrillVerdict]string{report.Passes: what + " passes", report.Fails: what + " fails", report.CannotTell: "cannot tell", "": "not tried"}
		fmt.Fprintf(out, `<span class="tile %s">%s%s</span> `, tones[verdict], marks[verdict], words[verdict])
	}
	out.WriteString("</p>\n<section>\n<table class=\"map\">\n<thead><tr><th style=\"width:8rem\">Pool</th>")
	for _, zone := range zones {
		fmt.Fprintf(out, `<th scope="col">%s`, v.quote(cmp.Or(zone, "No zone")))
		for _, d := range v.Drills.Drills {
			if d.Kind == report.Outage && d.Target == zone {
				fmt.Fprintf(out, `<small class="verdict %s">%soutage: %s</small>`, tones[d.Verdict], marks[d.Verdict], d.Verdict)
			}
		}
		out.WriteString("</th>")
	}
	out.WriteString("</tr></thead>\n<tbody>\n")
	for _, pool := range pools {
		fmt.Fprintf(out, `<tr><th scope="row">%s</th>`, v.quote(pool))
		for _, zone := range zones {
			out.WriteString("<td>")
			for _, n := range cells[[2]string{pool, zone}] {
				fmt.Fprintf(out, `<span class="tile %s">%s%s</span> `, tones[n.Verdict], marks[n.Verdict], v.quote(n.Name))
			}
			out.WriteString("</td>")
		}
		out.WriteString("</tr>\n")
	}
	out.WriteString("</tbody>\n</table>\n</section>\n")
}
