package rollout

import (
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// A pod rule can send a pod to a config at any time, so this watch has no end. Any user can create such a pod.
// So it rolls nothing back, and its checks grow rarer the more of them there are.

func (f facts) ruleWatch() *v1alpha1.RuleWatch { return f.Status.Rollout.RuleWatch }

// NeedsWaiting says whether a decision may read the pods without a node, which costs a watch.
func (s Seen) NeedsWaiting() bool {
	state := &s.Config.Status.Rollout
	return state.StrandingWatch != nil || state.RuleWatch != nil || s.RulesSend
}

// sentPods returns the refused pods that rules may have sent to one of the profiles. A check knows which rule did what.
func (s Seen) sentPods(profiles []string) (sent []WaitingPods) {
	for _, pods := range s.Waiting {
		if pods.Ruled && pods.Refused && pods.Profile != corev1.DefaultSchedulerName && slices.Contains(profiles, pods.Profile) {
			sent = append(sent, pods)
		}
	}
	return sent
}

// defaultScheduler returns the revision that would get a pod without the rules, and its config if that is another. The
// default preset stands for a scheduler that is not ours.
func (f facts) defaultScheduler() (config string, revision *revisions.Revision) {
	switch {
	case f.primary():
		revision = f.Revisions[f.Status.CurrentRevision]
	case f.PrimaryLeads:
		config, revision = v1alpha1.PrimaryName, f.Others[v1alpha1.PrimaryName].Serving
	}
	if revision.Runnable() && slices.Contains(revision.Profiles, corev1.DefaultSchedulerName) {
		return config, revision
	}
	return "", f.Default
}

// suspects returns the sent pods that are not known to be stranded, and that the default scheduler might place. A profile
// that only scores differently, as for bin packing, has none while it works.
func (f facts) suspects() []WaitingPods {
	sent, current := f.sentPods(f.Status.Profiles), f.Revisions[f.Status.CurrentRevision]
	_, standard := f.defaultScheduler()
	if len(sent) == 0 || !f.RulesSend || !current.Runnable() || standard == nil {
		return nil
	}
	own, theirs := current.Filtering(), standard.Filtering()
	filtering, provided := theirs[corev1.DefaultSchedulerName]
	if !provided {
		filtering = theirs[standard.Profiles[0]]
	}
	return slices.DeleteFunc(sent, func(pods WaitingPods) bool {
		return f.ruleWatch() != nil && hasOwner(f.ruleWatch().Stranded, pods.Owner) || !pods.Erred && reflect.DeepEqual(own[pods.Profile], filtering)
	})
}

func hasOwner(stranded []v1alpha1.StrandedWorkload, owner string) bool {
	return slices.ContainsFunc(stranded, func(workload v1alpha1.StrandedWorkload) bool { return workload.Owner == owner })
}

// ruleCheckDue passes when a suspect has been refused that no check has judged, or not for a while.
func ruleCheckDue(f facts) Verdict {
	watch, quiet := f.ruleWatch(), Finding{Reason: nothingToDo}
	if watch == nil {
		watch = &v1alpha1.RuleWatch{}
	}
	due := nextCheck(f.suspects(), watch.CheckedAt.Time)
	switch forgotten := watch.NextCheckAt.Add(ruleMemory); {
	case due.IsZero() && f.ruleWatch() != nil && len(watch.Stranded) == 0 && watch.Error == "":
		return f.until(forgotten, quiet, divert(watchOver))
	case due.IsZero() || f.promotion() != nil || f.watchStep() == judging || f.Election.Foreign():
		return pendingOn(podChanges, quiet)
	default:
		return f.until(slices.MaxFunc([]time.Time{due, watch.NextCheckAt.Time}, time.Time.Compare), quiet, pass())
	}
}

// ruleCheckEnds passes when the default scheduler has been asked about the pods that rules have sent.
func ruleCheckEnds(f facts) Verdict {
	began := f.ruleWatch().CheckedAt
	job := Rehearsal{
		Name:      names.RehearsalName(f.Config.Name, names.Hash(f.Status.CurrentRevision, began.UTC().String(), string(comparing))),
		Candidate: f.Revisions[f.Status.CurrentRevision], OnlyPending: true, OnlySent: true, Elsewhere: f.elsewhere(),
	}
	if job.Candidate.Runnable() {
		job.BaselineOf, job.Baseline = f.defaultScheduler()
	}
	return f.follow(job, began.Time, began.Time, false)
}
