package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// list is a titled list of workloads.
type list struct {
	title   string
	entries []entry
	// more says what was left out, if anything was.
	more string
}

// entry is some workloads, and the message that they share, if any.
type entry struct{ subject, message string }

// remark is a finding or a note.
type remark struct {
	report.Note
	kind string
}

// lists has the gaps and the findings first, then what was not covered, then the pods that a what-if leaves without a node.
func (v *view) lists() []list {
	lists := []list{{title: "The snapshot is incomplete"}}
	for _, gap := range v.Gaps {
		lists[0].entries = append(lists[0].entries, entry{subject: v.quote(gap)})
	}
	for _, c := range v.candidates {
		var remarks []remark
		for _, f := range c.Findings {
			kind := string(f.Problem)
			if f.OnScaleUp {
				kind += " on scale-up"
			} else if f.OnRollout {
				kind += " in a rollout"
			}
			remarks = append(remarks, remark{report.Note{Workload: f.Workload, Pods: f.Pods, Message: f.Message}, kind + ": "})
		}
		lists = append(lists, v.list("Findings for "+v.quote(c.name), remarks))
	}
	for _, c := range v.subjects() {
		if c.Error != "" {
			lists = append(lists, list{title: "Error", entries: []entry{{"The rehearsal of " + v.quote(c.name) + " broke off:", v.quote(wording.Truncate(c.Error, maxMessage))}}})
		}
	}
	lists = append(lists, v.noteLists("Not covered", func(c column) []report.Note { return slices.Concat(c.Coverage.NotCovered, fitOf(c).NotCovered) })...)
	lists = append(lists, v.noteLists("Preempted", func(c column) []report.Note { return fitOf(c).Preempted })...)
	lists = append(lists, v.noteLists("Unplaced", func(c column) []report.Note {
		unplaced := fitOf(c).Displaced
		if len(unplaced) == 0 && c.finished() && c.Placement.DisplacedPods > 0 {
			unplaced = c.Placement.Unplaced
		}
		return slices.DeleteFunc(slices.Clone(unplaced), func(note report.Note) bool {
			return slices.ContainsFunc(c.Findings, func(f report.Finding) bool { return f.Workload == note.Workload })
		})
	})...)
	for _, c := range v.candidates {
		lists = append(lists, v.scaled(c), v.losses(c))
	}
	return slices.DeleteFunc(lists, func(l list) bool { return len(l.entries) == 0 })
}

func fitOf(c column) *report.Fit { return cmp.Or(c.WhatIf, &report.Fit{}) }

func (v *view) scaled(c column) list {
	l := list{title: "More replicas with " + v.quote(c.name)}
	for _, scaled := range fitOf(c).Scaled {
		l.entries = append(l.entries, entry{subject: fmt.Sprintf("%s: %s of %s would fit", v.quote(scaled.Workload), wording.Number(*scaled.Fit), wording.Number(scaled.Asked))})
	}
	return l
}

// losses names what the baseline's forecast keeps, and a candidate's does not.
func (v *view) losses(c column) list {
	l := list{title: "After every workload has restarted with " + v.quote(c.name) + ", and not with the baseline"}
	if c.whole() && v.baseline.whole() && c.Verdict != report.Harmful {
		l.entries = slices.Concat(v.newcomers("The rollout has stalled: ", c.Placement.Stalled, v.baseline.Placement.Stalled),
			v.newcomers("No room for one more pod: ", c.Placement.CannotGrow, v.baseline.Placement.CannotGrow))
	}
	return l
}

// newcomers is one entry for the workloads that are not among the known ones, if there are any.
func (v *view) newcomers(lead string, workloads, known []string) []entry {
	var names []string
	for _, name := range workloads {
		if !slices.Contains(known, name) {
			names = append(names, v.quote(name))
		}
	}
	names, more := capped(names, v.names)
	if more > 0 {
		names = append(names, wording.Number(more)+" more")
	}
	if len(names) == 0 {
		return nil
	}
	return []entry{{subject: lead + wording.Series(names)}}
}

// noteLists has one list for each set of subjects with the same notes.
func (v *view) noteLists(title string, notesOf func(column) []report.Note) (lists []list) {
	for rest := slices.Clone(v.subjects()); len(rest) > 0; {
		notes := notesOf(rest[0])
		var names []string
		rest = slices.DeleteFunc(rest, func(c column) bool {
			same := slices.Equal(notesOf(c), notes)
			if same {
				names = append(names, v.quote(c.name))
			}
			return same
		})
		var remarks []remark
		for _, note := range notes {
			remarks = append(remarks, remark{Note: note})
		}
		slices.SortStableFunc(remarks, func(a, b remark) int { return b.Pods - a.Pods })
		lists = append(lists, v.list(title+" with "+wording.Series(names), remarks))
	}
	return lists
}

// boundNode matches the part of a Misplaced finding that differs by chance.
var boundNode = regexp.MustCompile(`^could be bound to node \S+,`)

// list merges the remarks that say the same, and keeps their order.
func (v *view) list(title string, remarks []remark) list {
	type key struct{ kind, message string }
	var groups [][]remark
	index := map[key]int{}
	for _, r := range remarks {
		k := key{r.kind, boundNode.ReplaceAllString(r.Message, "")}
		if _, found := index[k]; !found {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], r)
	}
	result := list{title: title}
	shown, more := capped(groups, v.groups)
	for _, group := range shown {
		result.entries = append(result.entries, v.entry(group))
	}
	if more > 0 {
		result.more = fmt.Sprintf("And %s. %s lists them all.", wording.Count(len(slices.Concat(groups[len(shown):]...)), "more workload"), v.quote("-o json"))
	}
	return result
}

func (v *view) entry(group []remark) entry {
	var names []string
	shown, more := capped(group, v.names)
	for _, r := range shown {
		names = append(names, fmt.Sprintf("%s (%s)", v.quote(r.Workload), wording.Count(r.Pods, "pod")))
	}
	if more > 0 {
		names = append(names, wording.Count(more, "more workload"))
	}
	first := group[0]
	result := entry{subject: first.kind + wording.Series(names)}
	if first.Message != "" {
		result.message = v.quote(wording.Truncate(first.Message, maxMessage))
	}
	if slices.ContainsFunc(group, func(r remark) bool { return r.Message != first.Message }) {
		result.message = "For example: " + result.message
	}
	return result
}

// crowding names the workloads whose replicas are apart today, and would share a node or a zone.
func (v *view) crowding() []list {
	var lists []list
	for _, c := range v.subjects() {
		l := list{title: "Replicas that would no longer be apart with " + v.quote(c.name)}
		l.entries = slices.Concat(v.newcomers("All on one node: ", c.Placement.OnOneNode, v.Today.Placement.OnOneNode),
			v.newcomers("All in one zone: ", c.Placement.InOneZone, slices.Concat(v.Today.Placement.InOneZone, c.Placement.OnOneNode)))
		if c.finished() && len(l.entries) > 0 {
			lists = append(lists, l)
		}
	}
	return lists
}
