package recommend

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/recommend"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// view words a recommendation for one medium.
type view struct {
	*report.Recommendation
	// quote makes text from a file or a cluster inert.
	quote func(string) string
	// written is the file that has the settings, or empty.
	written string
}

// step is a sentence, and a command or a file that goes with it.
type step struct{ words, block string }

func money(amount float64) string { return wording.Number(int(math.Round(amount))) }

func (v *view) saving(to float64) string {
	from := v.Today.MonthlyCost
	return fmt.Sprintf("%s (%.0f%%)", money(from-to), 100*(from-to)/from)
}

// answer is the first sentences of every format.
func (v *view) answer() string {
	goes := wording.Count(len(v.Recommended.RemovableNodes), "node")
	keep := "Forecast: nothing that was tried is over 2% cheaper than the present config, so keep it."
	if len(v.Notes) > 0 {
		keep = "Forecast: no other config is recommended, for the reason below."
	}
	switch more := v.Baseline.MonthlyCost - v.Recommended.MonthlyCost; {
	case !v.Changed && len(v.Recommended.RemovableNodes) == 0:
		return fmt.Sprintf("%s No node was shown to be removable, and the cluster costs %s a month.", keep, money(v.Today.MonthlyCost))
	case !v.Changed:
		return fmt.Sprintf("%s With the present config, %s could go, which saves %s a month.", keep, goes, v.saving(v.Recommended.MonthlyCost))
	case len(v.Recommended.RemovableNodes) == 0:
		return fmt.Sprintf("Forecast: after a restart, the nodes in use cost %s a month with the recommended config, and %s with the present one. No node was shown to be removable now.",
			money(v.Recommended.InUse.Median), money(v.Baseline.InUse.Median))
	case more <= 0:
		gain := "keeps replicas apart as they restart"
		if v.Recommended.InUse.Max < v.Baseline.InUse.Min {
			gain = "keeps the cluster more tightly packed by itself"
		}
		return fmt.Sprintf("Forecast: %s could go, which saves %s a month. That needs only drains. The recommended config also %s.", goes, v.saving(v.Recommended.MonthlyCost), gain)
	default:
		return fmt.Sprintf("Forecast: with the recommended config, %s could go, which saves %s a month. Of that, %s needs no new config, only drains.",
			goes, v.saving(v.Recommended.MonthlyCost), money(v.Today.MonthlyCost-v.Baseline.MonthlyCost))
	}
}

func (v *view) columns() ([]string, []report.Estimate) {
	if !v.Changed {
		return []string{"Today", "Present config"}, []report.Estimate{v.Today, v.Baseline}
	}
	return []string{"Today", "Present config", "Recommended"}, []report.Estimate{v.Today, v.Baseline, v.Recommended}
}

// figures has a row for each figure, which begins with its label. That of a pool begins with two spaces.
func (v *view) figures() (rows [][]string) {
	const mostPools = 10
	_, estimates := v.columns()
	add := func(label string, cell func(report.Estimate) string) {
		row := []string{label}
		for _, e := range estimates {
			row = append(row, cmp.Or(cell(e), printer.EmptyCell))
		}
		rows = append(rows, row)
	}
	add("Cost a month", func(e report.Estimate) string { return money(e.MonthlyCost) })
	add("Nodes", func(e report.Estimate) string { return wording.Number(e.Nodes) })
	for i, pool := range v.Today.Pools {
		if len(v.Today.Pools) > 1 && len(v.Today.Pools) <= mostPools {
			add("  "+v.quote(pool.Name), func(e report.Estimate) string { return wording.Number(e.Pools[i].Nodes) })
		}
	}
	add("Cost in use after a "+string(v.Scenario)+" alone", func(e report.Estimate) string { return span(e.InUse) })
	add("Pods unplaced", func(e report.Estimate) string { return wording.Number(e.UnplacedPods) })
	add("Workloads all on one node", func(e report.Estimate) string { return wording.Number(len(e.OnOneNode)) })
	add("Workloads all in one zone", func(e report.Estimate) string { return wording.Number(len(e.InOneZone)) })
	if loss := cmp.Or(v.Today.ZoneLoss, v.Recommended.ZoneLoss); loss != nil {
		add("Pods unplaced if a zone is lost ("+v.quote(loss.Zone)+")", func(e report.Estimate) string {
			if e.ZoneLoss == nil {
				return "?"
			}
			return wording.Number(e.ZoneLoss.UnplacedPods)
		})
	}
	return rows
}

func span(cost *report.Cost) string {
	switch {
	case cost == nil:
		return ""
	case money(cost.Min) == money(cost.Max):
		return money(cost.Min)
	default:
		return money(cost.Min) + "-" + money(cost.Max)
	}
}

// kept names what holds the nodes that stay, but for plain lack of room.
func (v *view) kept(limit int) (entries []string) {
	nodes := map[string][]string{}
	for _, n := range v.Recommended.KeptNodes {
		if n.Anchored {
			nodes[n.Reason] = append(nodes[n.Reason], v.quote(n.Name))
		}
	}
	reasons := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return cmp.Or(cmp.Compare(len(nodes[b]), len(nodes[a])), cmp.Compare(a, b)) })
	for _, reason := range reasons[:min(limit, len(reasons))] {
		entries = append(entries, wording.FirstFew(nodes[reason], 2)+": "+v.quote(reason))
	}
	if len(reasons) > limit {
		entries = append(entries, fmt.Sprintf("And %s. %s has one for each node that stays.", wording.Count(len(reasons)-limit, "more reason"), v.quote("-o json")))
	}
	return entries
}

func (v *view) notes() []string {
	notes := []string{v.Caveat, markup.PricesNote(v.Prices, v.quote)}
	if runs := v.Recommended.Confirmations; runs > 0 {
		notes = append(notes, fmt.Sprintf("Without the removable nodes, every running pod found a node and every workload could roll, in %s.", wording.Count(runs, "fresh run")))
	}
	if v.Recommended.InUse.Estimated {
		notes = append(notes, "The costs in use are estimated from a sample of the nodes.")
	}
	if v.Secondary != nil {
		notes = append(notes, fmt.Sprintf("A secondary scheduler can set more than this platform's own. With one, the cost in use would be %s.", span(v.Secondary)))
	}
	return slices.DeleteFunc(append(notes, v.Notes...), func(note string) bool { return note == "" })
}

// steps are the way to the saving.
func (v *view) steps() (steps []step) {
	file := markup.ShellWord(v.written)
	switch {
	case !v.Changed:
	case v.For == string(recommend.EKS):
		steps = append(steps, step{"Set the scoring of your cluster:", "aws eks update-cluster-config --name CLUSTER --kube-scheduler-config " + markup.ShellWord(strings.TrimSpace(v.File))})
	case v.written != "":
		steps = append(steps, step{"Apply the recommended config:", "kubectl apply -f " + file})
	default:
		steps = append(steps, step{fmt.Sprintf("Apply this config, which %s saves:", v.quote("--write FILE")), v.File})
	}
	nodes := v.Recommended.RemovableNodes
	if len(nodes) == 0 || v.Scenario == report.Repack {
		return steps
	}
	lines := []string{"kubectl drain --ignore-daemonsets --delete-emptydir-data"}
	for i, name := range nodes {
		if word := markup.ShellWord(name); i == 0 || len(lines[len(lines)-1]+word) > 96 {
			lines = append(lines, "  "+word)
		} else {
			lines[len(lines)-1] += " " + word
		}
	}
	steps = append(steps, step{"Drain the removable nodes in this order, and then delete them:", strings.Join(lines, " \\\n")})
	if d := v.Descheduler; d != nil {
		steps = append(steps, step{fmt.Sprintf("Or run the descheduler with this policy. After %s, %s would be empty, and the rest would cost %s a month:",
			wording.Count(d.Runs, "run"), wording.Count(d.EmptyNodes, "node"), money(d.MonthlyCost)), d.Policy})
	}
	return steps
}
