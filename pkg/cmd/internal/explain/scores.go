package explain

import (
	"maps"
	"slices"
	"strconv"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

func (t *text) placed() error {
	if t.Choice == "" {
		t.line("Pod %s is on %s. If it were created now, %s would find no node for it:", t.Pod, t.Node, t.scheduler())
		t.line("  %s", t.Message)
	} else {
		t.line("Pod %s is on %s. If it were created now, %s would choose %s.", t.Pod, t.Node, t.scheduler(), t.Choice)
	}
	for _, group := range t.Groups {
		t.paragraph("Its own node would not take it again:")
		t.obstacles(group)
	}
	switch {
	case t.OnlyChoice:
		t.paragraph("That is the only node that fits, so nothing is scored.")
	case len(t.Scores) > 0:
		return t.scores()
	case t.Choice != "":
		t.paragraph("Several nodes fit, but the scheduler logged no scores. A profile without scoring plugins takes any node that fits.")
	}
	return nil
}

func (t *text) scores() error {
	var table printer.Table
	row := func(label string, cell func(report.NodeScore) string) {
		cells := []string{label}
		for _, score := range t.Scores {
			cells = append(cells, cell(score))
		}
		table = append(table, cells)
	}
	row("", func(score report.NodeScore) string {
		if score.Node == t.Node {
			return score.Node + " (its own)"
		}
		return score.Node
	})
	for _, plugin := range slices.Sorted(maps.Keys(t.Scores[0].Plugins)) {
		row(plugin, func(score report.NodeScore) string { return strconv.FormatInt(score.Plugins[plugin], 10) })
	}
	if slices.ContainsFunc(t.Scores, func(score report.NodeScore) bool { return score.Extenders != 0 }) {
		row("Extenders", func(score report.NodeScore) string { return strconv.FormatInt(score.Extenders, 10) })
	}
	row("Total", func(score report.NodeScore) string { return strconv.FormatInt(score.Total, 10) })
	row("Rank among "+strconv.Itoa(t.ScoredNodes)+" scored", func(score report.NodeScore) string { return strconv.Itoa(score.Rank) })
	t.out.WriteString("\n")
	if err := printer.Tables(&t.out, table); err != nil {
		return err
	}
	t.paragraph("The highest total wins, and ties are broken at random. Scores include each plugin's weight.")
	t.line("They are for the cluster as it is now, which may differ from when the pod was placed.")
	if len(t.Groups) == 0 && !slices.ContainsFunc(t.Scores, func(score report.NodeScore) bool { return score.Node == t.Node }) {
		t.line("Its own node was not scored: a rule that compares nodes, such as a topology spread constraint, rules it out now.")
	}
	return nil
}
