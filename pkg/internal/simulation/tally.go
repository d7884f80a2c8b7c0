package simulation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// tally counts what one run has covered and found.
type tally struct {
	pods, answered, staying int
	// unowned counts the staying pods that another scenario would move.
	unowned   int
	outOfTime bool
	// open has, for each workload that takes part, the number of its pods that are unanswered.
	open      map[*workload]int
	uncovered map[*pod]string
	findings  map[findingKey]*report.Finding
}

type findingKey struct {
	workload string
	problem  report.Problem
	owner    string
}

func newTally() tally {
	return tally{open: map[*workload]int{}, uncovered: map[*pod]string{}, findings: map[findingKey]*report.Finding{}}
}

// counts is false for the spare of a workload that has pods of its own.
func counts(p *pod) bool { return p != p.workload.spare || len(p.workload.pods) == 0 }

func (t *tally) stay(p *pod, served bool) {
	if t.staying++; served && p.workload.kind == bare {
		t.unowned++
	}
}

func (t *tally) expect(p *pod) {
	t.pods++
	t.open[p.workload]++
}

func (t *tally) answer(pods []*pod) {
	for _, p := range pods {
		if _, uncovered := t.uncovered[p]; counts(p) && !uncovered {
			t.answered++
			t.open[p.workload]--
		}
	}
}

func (t *tally) cannotCover(p *pod, why string) { t.uncovered[p] = why }

func (t *tally) find(key findingKey, p *pod, message string) {
	if t.findings[key] == nil {
		t.findings[key] = &report.Finding{Workload: key.workload, Problem: key.problem, Owner: key.owner, OnScaleUp: p == p.workload.spare, Message: message}
	}
	t.findings[key].Pods++
}

// concerns says whether a workload has a finding, or pods that were not covered.
func (t *tally) concerns(load *workload) bool {
	return len(load.pods) > 0 && t.open[load] > 0 ||
		t.findings[findingKey{workload: load.name, problem: report.Unschedulable}] != nil || t.findings[findingKey{workload: load.name, problem: report.Misplaced}] != nil
}

func (t *tally) coverage() report.Coverage {
	coverage := report.Coverage{
		Pods: t.pods, RehearsedPods: t.answered, Workloads: len(t.open), StayingPods: t.staying, OutOfTime: t.outOfTime, NotCovered: notesOn(t.uncovered),
	}
	for _, open := range t.open {
		if open == 0 {
			coverage.RehearsedWorkloads++
		}
	}
	if t.pods == 0 && t.unowned > 0 {
		coverage.OnlyUnowned = true
	}
	return coverage
}

// notesOn groups words on pods by workload. The words are those of its first pod that has any.
func notesOn(words map[*pod]string) []report.Note {
	var notes []report.Note
	for _, p := range slices.SortedFunc(maps.Keys(words), func(a, b *pod) int {
		return cmp.Or(cmp.Compare(a.workload.name, b.workload.name), cmp.Compare(a.original.Name, b.original.Name))
	}) {
		if len(notes) == 0 || notes[len(notes)-1].Workload != p.workload.name {
			notes = append(notes, report.Note{Workload: p.workload.name})
		}
		last := &notes[len(notes)-1]
		last.Pods, last.Message = last.Pods+1, cmp.Or(last.Message, words[p])
	}
	return notes
}
