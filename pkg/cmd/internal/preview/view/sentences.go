package view

import (
	"fmt"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// premise says what the forecast is of.
func (v *view) premise() string {
	premise := "Forecast for a restart of every workload, one after another"
	if !v.forecasts() {
		premise = "Verdict on each workload alone, in the cluster as it is today"
	} else if v.Scenario == report.Repack {
		premise = "Forecast for placing every pod anew on empty nodes, which is the best case"
	}
	if v.WhatIf != nil {
		var changes []string
		note := func(n int, noun, verb string) {
			if n > 0 {
				changes = append(changes, wording.Count(n, noun)+" "+verb)
			}
		}
		note(v.WhatIf.AddedNodes, "node", "added")
		note(v.WhatIf.RemovedNodes, "node", "removed")
		note(v.WhatIf.AddedPods, "pod", "added")
		if len(changes) > 0 {
			premise += ", with " + wording.Series(changes)
		}
	}
	return premise + "."
}

// notes say how far the figures can be trusted.
func (v *view) notes() []string {
	var notes []string
	subjects := v.subjects()
	if first := v.coverage(subjects[0]); !slices.ContainsFunc(subjects, func(c column) bool { return v.coverage(c) != first }) {
		notes = append(notes, "Rehearsed "+first)
	} else {
		for _, c := range subjects {
			notes = append(notes, fmt.Sprintf("With %s, rehearsed %s", v.quote(c.name), v.coverage(c)))
		}
	}
	if slices.ContainsFunc(subjects, func(c column) bool { return c.Error == "" && !c.Coverage.OutOfTime && c.Coverage.Pods == 0 }) {
		notes = append(notes, fmt.Sprintf("To try a scheduler that no pod names yet, add a workload with its schedulerName (%s), "+
			"or a pod rule that sends it pods (%s).", v.quote("--add FILE"), v.quote("--opt-in NAMESPACE")))
	}
	for _, note := range v.Notes {
		notes = append(notes, v.quote(note))
	}
	if slices.ContainsFunc(subjects, func(c column) bool {
		return c.OnlyScoring && c.Verdict == report.Safe && (len(c.Coverage.NotCovered) > 0 || len(v.Gaps) > 0)
	}) {
		notes = append(notes, "An edit that changes only scoring cannot change which nodes a pod may take, so its verdict needs only a sample of the pods.")
	}
	if !v.forecasts() {
		return notes
	}
	if note := markup.PricesNote(v.Prices, v.quote); note != "" {
		notes = append(notes, note)
	}
	if slices.ContainsFunc(v.rehearsed(), func(c column) bool { return c.Estimated }) {
		notes = append(notes, fmt.Sprintf("The forecast is estimated from a sample of the nodes, since a whole one would not fit the time. A longer %s allows more.", v.quote("--timeout")))
	}
	var unfinished []string
	for _, c := range v.rehearsed() {
		if !c.finished() {
			unfinished = append(unfinished, v.quote(c.name))
		}
	}
	if len(unfinished) > 0 {
		notes = append(notes, fmt.Sprintf("There is no forecast (%s) for %s, whose run did not finish.", noForecast, wording.Series(unfinished)))
	}
	if v.Runs > 1 {
		return append(notes, fmt.Sprintf("Schedulers break ties at random. A range is the least and the most of %d runs.", v.Runs))
	}
	return append(notes, fmt.Sprintf("Schedulers break ties at random, so figures vary. %s gives their ranges.", v.quote("--runs 5")))
}

func (v *view) coverage(c column) string {
	covered := c.Coverage
	text := fmt.Sprintf("%s of %s in %s of %s", wording.Number(covered.RehearsedPods), wording.Count(covered.Pods, "pod"),
		wording.Number(covered.RehearsedWorkloads), wording.Count(covered.Workloads, "workload"))
	if covered.OutOfTime && c.Verdict == report.Harmful {
		text += " before it stopped, since the verdict stood"
	} else if covered.OutOfTime {
		text += " before time ran out"
	}
	if covered.StayingPods > 0 {
		text += fmt.Sprintf(", and left %s in place", wording.Count(covered.StayingPods, "other pod"))
	}
	return text + "."
}

// conclusion is the one sentence on a subject.
func (v *view) conclusion(c column) string {
	name := v.quote(c.name)
	switch {
	case c.Verdict == report.Harmful:
		return fmt.Sprintf("%s is harmful: %s.", name, harm(c.Findings))
	case c.Verdict == report.Inconclusive:
		return fmt.Sprintf("%s could not be judged: %s.", name, c.Reason)
	case c.Verdict == report.DoesNotFit:
		return fmt.Sprintf("Not every pod fits with %s%s.", name, v.fit(c))
	case c.Verdict == report.Safe && !c.finished():
		return name + " is safe" + v.fit(c) + "."
	case c.spans().DisplacedPods.Max > 0 && c.Verdict == report.Safe:
		return fmt.Sprintf("%s refuses no pod that the baseline would place%s.", name, v.fit(c))
	case c.Verdict == report.Safe:
		return fmt.Sprintf("%s is safe, and would use %s%s%s.", name, v.nodesUsed(c), v.risk(c), v.fit(c))
	default:
		return fmt.Sprintf("With %s, the pods would use %s%s.", name, v.nodesUsed(c), v.fit(c))
	}
}

func harm(findings []report.Finding) string {
	var clauses []string
	add := func(problem report.Problem, onScaleUp bool, clause func(pods, workloads string) string) {
		pods, workloads := 0, 0
		for _, f := range findings {
			if f.Problem == problem && f.OnScaleUp == onScaleUp && (!f.OnRollout || problem != report.Unschedulable) {
				pods, workloads = pods+f.Pods, workloads+1
			}
		}
		if workloads > 0 {
			clauses = append(clauses, clause(wording.Count(pods, "pod"), wording.Count(workloads, "workload")))
		}
	}
	add(report.Unschedulable, false, func(pods, workloads string) string { return pods + " of " + workloads + " would stay Pending" })
	add(report.Misplaced, false, func(pods, workloads string) string {
		return pods + " of " + workloads + " would go to unsuitable nodes"
	})
	if stalled := len(slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return !f.OnRollout || f.Problem != report.Unschedulable })); stalled > 0 {
		clauses = append(clauses, wording.Count(stalled, "workload")+" could not finish a rollout")
	}
	add(report.Unschedulable, true, func(_, workloads string) string { return workloads + " could not scale up" })
	add(report.Misplaced, true, func(_, workloads string) string { return workloads + " would scale up onto unsuitable nodes" })
	add(report.TooSlow, false, func(_, workloads string) string { return "the scheduler would be far too slow for " + workloads })
	return wording.Series(clauses)
}

func (v *view) nodesUsed(c column) string {
	used := countRange(c.spans().NodesUsed, "node")
	if len(v.candidates) == 0 || !v.baseline.finished() {
		return fmt.Sprintf("%s where the cluster uses %s today", used, wording.Number(v.Today.Placement.NodesUsed))
	}
	if c.spans().NodesUsed == v.baseline.spans().NodesUsed {
		return used + ", as the baseline does"
	}
	return fmt.Sprintf("%s where the baseline uses %s", used, span(v.baseline.spans().NodesUsed))
}

// risk is a clause on what fewer nodes cost, since a verdict does not weigh that.
func (v *view) risk(c column) string {
	shown, more := capped(c.LostRedundancy, 3)
	names := make([]string, len(shown))
	for i, name := range shown {
		names[i] = v.quote(name)
	}
	if more > 0 {
		names = append(names, wording.Number(more)+" more")
	}
	switch most := c.spans().OnOneNode.Max; {
	case len(names) > 0:
		return fmt.Sprintf(", but %s would have all replicas on one node or in one zone (%s)", wording.Count(len(c.LostRedundancy), "workload"), wording.Series(names))
	case c.Ranges != nil && v.baseline.whole() && most > v.baseline.spans().OnOneNode.Max:
		return fmt.Sprintf(", but up to %s could have all replicas on one node", wording.Count(most, "workload"))
	default:
		return ""
	}
}

// fit is a clause on the pods that are left without a node.
func (v *view) fit(c column) string {
	switch displaced := c.spans().DisplacedPods; {
	case c.WhatIf != nil && c.WhatIf.DisplacedPods > 0:
		return fmt.Sprintf("; after the change, %s would have no node", wording.Count(c.WhatIf.DisplacedPods, "pod"))
	case displaced.Max > 0:
		return fmt.Sprintf("; %s now running would have no node", countRange(displaced, "pod"))
	case c.finished() && v.baseline.finished() && c.spans().UnplacedPods.Min > v.baseline.spans().UnplacedPods.Max:
		return fmt.Sprintf("; it leaves %s unplaced, and the baseline %s", countRange(c.spans().UnplacedPods, "pod"), span(v.baseline.spans().UnplacedPods))
	case v.WhatIf != nil:
		return "; after the change, all running and added pods fit"
	default:
		return ""
	}
}
