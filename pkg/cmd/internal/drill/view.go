package drill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// maxMessage bounds a message, since an extender may answer with a whole page.
const maxMessage = 400

// view words a report for one medium.
type view struct {
	*report.Drills
	// quote makes text from a file or a cluster inert.
	quote func(string) string
	// rows bounds the rows of one problem and the entries of a list, and names the names in one entry.
	rows, names int
}

// row is a failure: one workload's problem in the drills of one kind, or that of several Jobs or pods without a controller.
type row struct {
	report.Damage
	kind               report.DrillKind
	targets, workloads []string
}

type list struct {
	title   string
	entries []string
}

func (v *view) count(verdict report.DrillVerdict) (n int) {
	for _, d := range v.Drills.Drills {
		if d.Verdict == verdict {
			n++
		}
	}
	return n
}

func (v *view) some(names []string, limit int) string {
	quoted := make([]string, min(len(names), limit))
	for i := range quoted {
		quoted[i] = v.quote(names[i])
	}
	if more := len(names) - len(quoted); more > 0 {
		quoted = append(quoted, wording.Number(more)+" more")
	}
	return wording.Series(quoted)
}

func (v *view) name(d report.Drill) string { return fmt.Sprintf("%s of %s", d.Kind, v.quote(d.Target)) }

// answer is the first sentences of every format.
func (v *view) answer() string {
	all, first := v.Drills.Drills, v.Drills.Drills[0]
	var text string
	switch failed, open := v.count(report.Fails), v.count(report.CannotTell); {
	case len(all) == 1 && first.Verdict == report.Passes:
		return fmt.Sprintf("The %s passes: %s, %s displaced, and no workload has a problem.", v.name(first), wording.Count(len(first.Nodes), "node"), wording.Count(first.DisplacedPods, "pod"))
	case len(all) == 1 && first.Verdict == report.Fails:
		text = fmt.Sprintf("The %s fails for %s.", v.name(first), wording.Count(len(first.Problems), "workload"))
	case len(all) == 1:
		return fmt.Sprintf("The %s could not be judged: %s.", v.name(first), v.quote(wording.Truncate(first.Reason, maxMessage)))
	case failed+open == 0:
		return fmt.Sprintf("All %s pass: %s.", wording.Count(len(all), "drill"), v.tally(func(_, all int, kind string) string { return wording.Count(all, kind) }, report.Passes))
	default:
		share := func(some, all int, kind string) string {
			return wording.Number(some) + " of " + wording.Count(all, kind)
		}
		if failed == 1 {
			text = v.tally(share, report.Fails) + " fails. "
		} else if failed > 1 {
			text = v.tally(share, report.Fails) + " fail. "
		}
		if open > 0 {
			text += v.tally(share, report.CannotTell) + " could not be judged."
		}
		if text = strings.TrimSpace(text); failed == 0 {
			return text
		}
	}
	worst, lead := first.Problems[0], " "
	if len(all) > 1 {
		lead = " The worst is the " + v.name(first) + ": "
	} else if len(first.Problems) > 1 {
		lead = " At worst, "
	}
	return text + lead + v.quote(worst.Workload) + " " + consequence(worst) + "."
}

// tally words how many drills of each kind have a verdict.
func (v *view) tally(word func(some, all int, kind string) string, verdict report.DrillVerdict) string {
	var parts []string
	for _, kind := range []report.DrillKind{report.Outage, report.Drain, report.Upgrade} {
		some, all := 0, 0
		for _, d := range v.Drills.Drills {
			if d.Kind == kind {
				if all++; d.Verdict == verdict {
					some++
				}
			}
		}
		if some > 0 {
			parts = append(parts, word(some, all, string(kind)))
		}
	}
	return wording.Series(parts)
}

func consequence(d report.Damage) string {
	switch d.Problem {
	case report.Down:
		return "goes down"
	case report.BelowBudget:
		return "falls below its budget, with " + left(d) + " left"
	case report.BudgetBlocks:
		return "cannot be evicted"
	case report.NoController:
		return "has no controller"
	default:
		return "is left with " + left(d)
	}
}

func left(d report.Damage) string {
	return wording.Number(d.Remaining) + " of " + wording.Number(d.Replicas)
}

func enter(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// failures returns the rows, worst first, and a sentence on those that were left out. Every problem gets rows of its own,
// so that many failures of one kind hide none of another.
func (v *view) failures() (rows []*row, more string) {
	type key struct {
		kind              report.DrillKind
		problem           report.Problem
		subject, remedial string
	}
	var all []*row
	index := map[key]*row{}
	for _, d := range v.Drills.Drills {
		for _, damage := range d.Problems {
			k := key{kind: d.Kind, problem: damage.Problem, subject: damage.Workload}
			if damage.Weight.Passing {
				k.subject, k.remedial = "", damage.Remedy
			}
			r := index[k]
			if r == nil {
				r = &row{Damage: damage, kind: d.Kind}
				index[k], all = r, append(all, r)
			}
			if r.targets, r.workloads = enter(r.targets, d.Target), enter(r.workloads, damage.Workload); drill.Worse(damage, r.Damage) < 0 {
				r.Damage = damage
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *row) int { return drill.Worse(a.Damage, b.Damage) })
	shown, hidden := map[key]int{}, map[report.Problem]int{}
	for _, r := range all {
		k := key{kind: r.kind, problem: r.Problem, subject: fmt.Sprint(r.Weight.Passing)}
		if shown[k]++; shown[k] <= v.rows {
			rows = append(rows, r)
		} else {
			hidden[r.Problem] += len(r.workloads)
		}
	}
	var parts []string
	for _, problem := range drill.Severity {
		if hidden[problem] > 0 {
			parts = append(parts, wording.Number(hidden[problem])+" more "+string(problem))
		}
	}
	if len(parts) > 0 {
		more = fmt.Sprintf("There are %s. %s lists them all.", wording.Series(parts), v.quote("-o json"))
	}
	return rows, more
}

func (v *view) subject(r *row) string {
	if len(r.workloads) == 1 {
		return v.quote(r.Workload)
	}
	return fmt.Sprintf("%s and %d more", v.quote(r.Workload), len(r.workloads)-1)
}

func (v *view) occasion(r *row) string {
	return fmt.Sprintf("%s of %s", r.kind, v.some(slices.Sorted(slices.Values(r.targets)), min(v.names, 3)))
}

func (v *view) why(r *row) string { return v.quote(wording.Truncate(r.Message, maxMessage)) }

func (v *view) remedy(r *row) string {
	if r.Remedy == "" {
		return "none was found"
	}
	return v.quote(r.Remedy)
}

// lists come after the failures.
func (v *view) lists() []list {
	lists := []list{{title: "The snapshot is incomplete"}, {title: "Could not be judged"}, {title: "Nodes to add, for each drill on its own"}}
	for _, gap := range v.Gaps {
		lists[0].entries = append(lists[0].entries, v.quote(gap))
	}
	open := grouped{}
	disturbed := grouped{}
	for _, d := range v.Drills.Drills {
		if d.Verdict == report.CannotTell && len(v.Drills.Drills) > 1 {
			open.add(d.Reason, string(d.Kind)+" of "+d.Target)
		}
		for _, note := range d.NotCovered {
			if d.Verdict == report.Fails {
				open.add(note.Message, note.Workload)
			}
		}
		if len(d.NodesToAdd) > 0 {
			lists[2].entries = append(lists[2].entries, v.name(d)+": "+v.nodesToAdd(d.NodesToAdd))
		}
		for _, damage := range d.Disturbed {
			disturbed.add(damage.Message, damage.Workload)
		}
	}
	lists[1].entries = v.groups(open)
	batches := list{title: "Nodes that can be drained together, each batch on its own"}
	for _, batch := range v.Batches {
		batches.entries = append(batches.entries, wording.Count(len(batch), "node")+": "+v.some(batch, 2*v.names))
	}
	lists = append(lists, batches, list{"Disturbed, but no failure", v.groups(disturbed)})
	for i, l := range lists {
		if limit := 2 * v.rows; len(l.entries) > limit {
			lists[i].entries = append(lists[i].entries[:limit], fmt.Sprintf("And %s more. %s lists them all.", wording.Number(len(l.entries)-limit), v.quote("-o json")))
		}
	}
	return slices.DeleteFunc(lists, func(l list) bool { return len(l.entries) == 0 })
}

// grouped has names by what is said of them.
type grouped map[string][]string

func (g grouped) add(message, name string) { g[message] = enter(g[message], name) }

func (v *view) groups(g grouped) (entries []string) {
	var messages []string
	for message := range g {
		messages = append(messages, message)
	}
	slices.SortFunc(messages, func(a, b string) int { return cmp.Or(cmp.Compare(len(g[b]), len(g[a])), cmp.Compare(a, b)) })
	for _, message := range messages {
		entries = append(entries, v.some(g[message], v.names)+": "+v.quote(wording.Truncate(message, maxMessage)))
	}
	return entries
}

func (v *view) nodesToAdd(all []report.NodesToAdd) string {
	var parts []string
	for _, some := range all {
		part := fmt.Sprintf("%d of pool %s", some.Count, v.quote(some.Pool))
		if some.Zone != "" {
			part += " in " + v.quote(some.Zone)
		}
		parts = append(parts, part)
	}
	return wording.Series(parts)
}

// notes end every format.
func (v *view) notes() (notes []string) {
	var wanted []report.NodesToAdd
	for _, d := range v.Drills.Drills {
		wanted = append(wanted, d.NodesToAdd...)
	}
	switch byHand := slices.ContainsFunc(wanted, func(some report.NodesToAdd) bool { return !some.Autoscaled }); {
	case len(wanted) == 0:
	case v.Autoscaler == "":
		notes = append(notes, "No autoscaler was found that could add the nodes, though one that your provider runs outside the cluster would not show.")
	case byHand:
		notes = append(notes, fmt.Sprintf("The autoscaler, %s, could not add all of the nodes: it fails in a drill itself, or a pool is not one that it manages.", v.quote(v.Autoscaler)))
	default:
		notes = append(notes, fmt.Sprintf("The autoscaler, %s, could add the nodes if the limits of their pools allow it. The pods would wait until then.", v.quote(v.Autoscaler)))
	}
	for _, note := range v.Notes {
		notes = append(notes, v.quote(wording.Truncate(note, maxMessage)))
	}
	return append(notes, fmt.Sprintf("All was tried on a copy of the cluster, with the scheduler of %s. Nothing was changed.", v.quote(v.Scheduler)))
}
