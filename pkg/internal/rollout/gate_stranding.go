package rollout

import (
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func (f facts) watch() *v1alpha1.StrandingWatch { return f.Status.Rollout.StrandingWatch }

// watchAfter returns the watch that follows the confirmation of a revision, or nil if it needs none.
func (f facts) watchAfter(id string) *v1alpha1.StrandingWatch {
	revision, next := f.Revisions[id], &v1alpha1.StrandingWatch{Previous: f.Status.CurrentRevision}
	if next.Previous == id {
		next.Previous = "" // It has stood by, and now takes over from the stock scheduler.
	}
	// A later edit must not become the measure of the one that strands pods.
	if old := f.watch(); old != nil && (len(old.Stranded) > 0 || revision.SchedulesLike(f.Revisions[f.Status.CurrentRevision]) || old.Previous == id) {
		next.Previous, next.Stranded = old.Previous, old.Stranded
	}
	if previous := f.baseline(next.Previous); revision == nil || previous == nil || revision.SchedulesLike(previous) {
		return nil
	}
	next.Until.Time = f.Stamp().Add(watchPeriod)
	return next
}

// unplacedPods returns the waiting pods that the previous revision would be asked to place, and the current one has not.
func (f facts) unplacedPods() (found []WaitingPods) {
	previous, elsewhere := f.baseline(f.watch().Previous), f.elsewhere()
	for _, pods := range f.Waiting {
		served := slices.Contains(f.Status.Profiles, pods.Profile)
		if previous != nil && slices.Contains(previous.Profiles, pods.Profile) && (served && pods.Refused || !served && !slices.Contains(elsewhere, pods.Profile)) {
			found = append(found, pods)
		}
	}
	return found
}

// stillStranded leaves out the workloads whose pods have been placed, or are gone.
func (f facts) stillStranded(known []v1alpha1.StrandedWorkload, unplaced []WaitingPods) (still []v1alpha1.StrandedWorkload) {
	switch {
	case f.Election.Foreign():
		return nil // The revision does not decide where they go.
	case !f.WaitingKnown:
		return known
	}
	for _, stranded := range known {
		if slices.ContainsFunc(unplaced, func(pods WaitingPods) bool { return pods.Owner == stranded.Owner }) {
			still = append(still, stranded)
		}
	}
	return still
}

// checkDue passes when a pod has been refused that no check has judged, or not for a while. A pod that no revision could
// place may have become stranded when room was made, and nothing on the pod would show that.
func checkDue(f facts) Verdict {
	watch, quiet := f.watch(), Finding{Reason: nothingToDo}
	switch over := f.Reached(watch.Until.Time); {
	case over && len(watch.Stranded) == 0 && watch.Error != "" && watch.CheckedAt.IsZero() && !f.Election.Foreign():
		// The watch does not end on a check that could not run.
		if f.trial() != nil {
			return pendingOn(podChanges, quiet)
		}
		return f.until(watch.NextCheckAt.Time, quiet, pass())
	case over && len(watch.Stranded) == 0:
		return divert(watchOver)
	case over:
		return pendingOn(podChanges, quiet)
	}
	due := nextCheck(slices.DeleteFunc(f.unplacedPods(), func(pods WaitingPods) bool { return hasOwner(watch.Stranded, pods.Owner) }), watch.CheckedAt.Time)
	if due.IsZero() || due.After(watch.Until.Time) || f.trial() != nil || f.Election.Foreign() || f.Revisions[f.Status.CurrentRevision] == nil {
		return pendingUntil(watch.Until.Time, quiet)
	}
	return f.until(due, quiet, pass()).and(f.until(watch.NextCheckAt.Time, quiet, pass()))
}

// nextCheck is when some of the pods are due for a check, or zero if there are none.
func nextCheck(waiting []WaitingPods, checkedAt time.Time) (due time.Time) {
	for _, pods := range waiting {
		if pods.Latest.Before(checkedAt) {
			due = sooner(due, checkedAt.Add(checkAgainAfter))
		} else {
			due = sooner(due, pods.Earliest.Add(recheck)) // Most pods that are refused get a node a moment later.
		}
	}
	return due
}

// checkEnds passes when the previous revision has been asked about the pending pods. Nothing is ever rolled back
// for its answer, since any user can create a pod that only one revision places.
func checkEnds(f facts) Verdict {
	watch, current := f.watch(), f.Revisions[f.Status.CurrentRevision]
	job := Rehearsal{
		Name:      names.RehearsalName(f.Config.Name, names.Hash(f.Status.CurrentRevision, watch.CheckedAt.UTC().String(), watch.Previous)),
		Candidate: current, OnlyPending: true, Elsewhere: f.elsewhere(),
	}
	if current != nil {
		job.Baseline = f.baseline(watch.Previous)
	}
	return f.follow(job, watch.CheckedAt.Time, watch.CheckedAt.Time, false)
}
