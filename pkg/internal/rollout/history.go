package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// historyLimits are by outcome, so that no run of failures pushes a good revision out.
var historyLimits = map[v1alpha1.Outcome]int{
	v1alpha1.OutcomeConfirmed:  10,
	v1alpha1.OutcomeStandby:    5,
	v1alpha1.OutcomeHeld:       3,
	v1alpha1.OutcomeRejected:   5,
	v1alpha1.OutcomeRolledBack: 3,
	v1alpha1.OutcomeSuperseded: 2,
}

// Good says whether a revision with this outcome is kept, and can be returned to.
func Good(outcome v1alpha1.Outcome) bool {
	return outcome == v1alpha1.OutcomeConfirmed || outcome == v1alpha1.OutcomeStandby
}

// replaces says whether an outcome takes the place of an earlier one. Only a revision that fails while it serves
// loses its good outcome: a canary may fail for an extender that is down.
func replaces(later, earlier v1alpha1.RevisionOutcome) bool {
	served := Good(later.Outcome) || later.Outcome == v1alpha1.OutcomeRolledBack
	return later.Revision == earlier.Revision && (served || !Good(earlier.Outcome))
}

// historyWith returns the history with an outcome at its head, in place of those that it replaces.
func (f facts) historyWith(attempt *v1alpha1.Attempt, outcome v1alpha1.Outcome, message string) []v1alpha1.RevisionOutcome {
	head := v1alpha1.RevisionOutcome{
		Revision: attempt.Revision, Outcome: outcome, StartedAt: attempt.StartedAt, FinishedAt: f.Stamp(),
		Message: message, Change: f.changeOf(attempt.Revision), Approved: attempt.Approved, Unproven: attempt.Unproven,
	}
	if earlier := f.GoodOutcome(attempt.Revision); earlier != nil && Good(outcome) {
		head.ServedSeconds = earlier.ServedSeconds
	}
	history, counts := []v1alpha1.RevisionOutcome{head}, map[v1alpha1.Outcome]int{outcome: 1}
	longest := longestServed(f.Status.History)
	for _, earlier := range f.Status.History {
		if replaces(head, earlier) {
			continue
		}
		// Harm that no gate sees may show only after many more edits.
		veteran := earlier.ServedSeconds > 0 && earlier.Revision == longest
		if counts[earlier.Outcome]++; veteran || counts[earlier.Outcome] <= historyLimits[earlier.Outcome] {
			history = append(history, earlier)
		}
	}
	return history
}

func longestServed(history []v1alpha1.RevisionOutcome) string {
	if len(history) == 0 {
		return ""
	}
	return slices.MaxFunc(history, func(a, b v1alpha1.RevisionOutcome) int { return cmp.Compare(a.ServedSeconds, b.ServedSeconds) }).Revision
}

// creditedHistory returns the history as it is once the current revision has stopped serving.
func (f facts) creditedHistory() []v1alpha1.RevisionOutcome {
	history, replacedAt := slices.Clone(f.Status.History), f.now
	for i := range history {
		entry := &history[i]
		if entry.Outcome != v1alpha1.OutcomeConfirmed {
			continue
		}
		switch {
		case entry.Revision == f.Status.CurrentRevision:
			entry.ServedSeconds = max(entry.ServedSeconds, int64(f.now.Sub(entry.FinishedAt.Time)/time.Second))
		case entry.ServedSeconds == 0:
			// An earlier release did not count, but a revision served until the next one did.
			entry.ServedSeconds = max(0, int64(replacedAt.Sub(entry.FinishedAt.Time)/time.Second))
		}
		replacedAt = entry.FinishedAt.Time
	}
	return history
}

func (f facts) changeOf(id string) string {
	if last := f.GoodOutcome(id); last != nil && id == f.Status.CurrentRevision {
		return last.Change
	}
	before, after := f.Revisions[f.Status.CurrentRevision], f.Revisions[id]
	if after == nil || before == nil && f.Status.CurrentRevision != "" {
		return ""
	}
	return revisions.Change(before, after)
}

func (f facts) GoodOutcome(revision string) *v1alpha1.RevisionOutcome {
	for _, entry := range f.Status.History {
		if entry.Revision == revision && Good(entry.Outcome) {
			return &entry
		}
	}
	return nil
}

// goodRevisions are those that can be run in place of the given one, best first: the one that it was to replace,
// then those that were confirmed, then those that stood by.
func (f facts) goodRevisions(failed string) (good []*revisions.Revision) {
	candidates := []string{f.Status.CurrentRevision}
	for _, outcome := range []v1alpha1.Outcome{v1alpha1.OutcomeConfirmed, v1alpha1.OutcomeStandby} {
		for _, entry := range f.Status.History {
			if entry.Outcome == outcome {
				candidates = append(candidates, entry.Revision)
			}
		}
	}
	for _, id := range candidates {
		if revision := f.Revisions[id]; id != failed && revision.Runnable() {
			good = append(good, revision)
		}
	}
	return good
}

// fallback is the revision to return to when the given one fails. One whose profile has moved to another config is passed over.
func (f facts) fallback(failed string) *revisions.Revision {
	for _, revision := range f.goodRevisions(failed) {
		if len(blockersOf(revision.Profiles, f.Config.Name, f.Others)) == 0 {
			return revision
		}
	}
	return nil
}
