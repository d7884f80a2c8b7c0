package recommend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const (
	keptTitle  = "Nodes that an autoscaler may not remove"
	stepsTitle = "How to get there"
)

func asText(result *report.Recommendation, written string) string {
	v := &view{Recommendation: result, quote: printer.Escape, written: written}
	var out strings.Builder
	markup.Wrap(&out, "", v.answer())
	out.WriteString("\n")
	names, _ := v.columns()
	_ = printer.Tables(&out, append(printer.Table{append([]string{""}, names...)}, v.figures()...)) // A builder takes everything.
	out.WriteString("\n")
	if v.Changed {
		markup.Wrap(&out, "", fmt.Sprintf("The best of %s: %s.", wording.Count(len(v.Candidates), "config"), v.quote(strings.Join(v.Settings, ", "))))
	}
	for _, note := range v.notes() {
		markup.Wrap(&out, "", note)
	}
	for i, entry := range v.kept(6) {
		if i == 0 {
			out.WriteString("\n" + keptTitle + ":\n")
		}
		markup.Wrap(&out, "  ", entry)
	}
	for _, s := range v.steps() {
		out.WriteString("\n")
		markup.Wrap(&out, "", s.words)
		for line := range strings.Lines(s.block) {
			out.WriteString("  " + v.quote(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	return out.String()
}

func asMarkdown(result *report.Recommendation, written string) string {
	v := &view{Recommendation: result, quote: markup.CodeSpan, written: written}
	var out strings.Builder
	fmt.Fprintf(&out, "## Scheduler recommendation\n\n%s\n\n", v.answer())
	names, _ := v.columns()
	markup.MarkdownRow(&out, "", names)
	out.WriteString("|---|" + strings.Repeat("--:|", len(names)) + "\n")
	for _, row := range v.figures() {
		markup.MarkdownRow(&out, strings.Replace(row[0], "  ", "&emsp;", 1), row[1:])
	}
	fmt.Fprintf(&out, "\n%s\n", strings.Join(v.notes(), " "))
	if kept := v.kept(12); len(kept) > 0 {
		fmt.Fprintf(&out, "\n### %s\n\n- %s\n", keptTitle, strings.Join(kept, "\n- "))
	}
	for i, s := range v.steps() {
		if i == 0 {
			out.WriteString("\n### " + stepsTitle + "\n")
		}
		// An indented block has no fence that its text could close.
		fmt.Fprintf(&out, "\n%s\n\n", s.words)
		for line := range strings.Lines(s.block) {
			out.WriteString("    " + printer.Escape(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	return out.String()
}

func asHTML(result *report.Recommendation, written string) string {
	v := &view{Recommendation: result, quote: markup.EscapeHTML, written: written}
	var out strings.Builder
	printf := func(format string, args ...any) { fmt.Fprintf(&out, format, args...) }
	printf("%s<p class=\"conclusion safe\">%s</p>\n", markup.PageStart("Scheduler recommendation"), v.answer())
	v.poolBars(printf)
	names, _ := v.columns()
	printf("<section>\n<h2>The figures</h2>\n<table class=\"figures\">\n<thead><tr><th></th><th>%s</th></tr></thead>\n", strings.Join(names, "</th><th>"))
	for _, row := range v.figures() {
		class := map[bool]string{true: "part", false: "whole"}[strings.HasPrefix(row[0], " ")]
		printf("<tr class=\"%s\"><th scope=\"row\">%s</th><td>%s</td></tr>\n", class, row[0], strings.Join(row[1:], "</td><td>"))
	}
	printf("</table>\n<p class=\"notes\">%s</p>\n</section>\n", strings.Join(v.notes(), " "))
	if kept := v.kept(30); len(kept) > 0 {
		printf("<h2>%s</h2>\n<ul>\n<li>%s</li>\n</ul>\n", keptTitle, strings.Join(kept, "</li>\n<li>"))
	}
	for i, s := range v.steps() {
		if i == 0 {
			printf("<h2>%s</h2>\n", stepsTitle)
		}
		printf("<p>%s</p>\n<pre>", s.words)
		for line := range strings.Lines(s.block) {
			printf("%s\n", v.quote(strings.TrimSuffix(line, "\n")))
		}
		printf("</pre>\n")
	}
	printf("<h2>The configs that were tried</h2>\n<p class=\"notes\">Each had one run of the scenario with all nodes, and one with too few, in which pods are left over. " +
		"A workload is harmed if it loses a pod or its redundancy, or cannot roll.</p>\n" +
		"<table class=\"findings\">\n<thead><tr><th>Cost in use</th><th>Left over</th><th>Harmed</th><th>Settings</th></tr></thead>\n")
	for _, c := range slices.SortedStableFunc(slices.Values(v.Candidates), func(a, b report.Trial) int { return cmp.Compare(a.MonthlyCost, b.MonthlyCost) }) {
		settings := v.quote(strings.Join(c.Settings, ", "))
		if c.Chosen {
			settings = `<span class="verdict safe">Recommended:</span> ` + settings
		}
		printf("<tbody><tr><td class=\"left\">%s</td><td>%d</td><td>%d</td><td>%s</td></tr></tbody>\n", money(c.MonthlyCost), c.LeftOver, c.Harmed, settings)
	}
	printf("</table>\n%s", markup.PageEnd)
	return out.String()
}

// poolBars draws each pool's cost today, and within that what is left of it.
func (v *view) poolBars(printf func(string, ...any)) {
	dearest := slices.MaxFunc(v.Today.Pools, func(a, b report.PoolCost) int { return cmp.Compare(a.MonthlyCost, b.MonthlyCost) }).MonthlyCost
	printf("<table class=\"usage costs\">\n<caption>Cost a month by pool: today, and without the removable nodes</caption>\n")
	for i, before := range v.Today.Pools {
		after := v.Recommended.Pools[i]
		printf(`<tr><th scope="row">%s</th><td><div class="track free" style="width:%.1f%%"><div class="neutral" style="width:%.1f%%"></div></div></td><td>%s → %s</td></tr>`+"\n",
			v.quote(before.Name), 100*before.MonthlyCost/max(dearest, 1), 100*after.MonthlyCost/max(before.MonthlyCost, 1), money(before.MonthlyCost), money(after.MonthlyCost))
	}
	printf("</table>\n")
}
