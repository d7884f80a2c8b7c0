package rollout

import (
	"cmp"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func (f facts) rehearsalPolicy() v1alpha1.RehearsalPolicy {
	if !f.probing() {
		return v1alpha1.RehearsalPolicySkip
	}
	return cmp.Or(f.Config.Spec.RehearsalPolicy, v1alpha1.RehearsalPolicyEnforce)
}

// approved says whether an administrator has let the requested revision past its rehearsal.
func (f facts) approved() bool {
	return f.Asks(f.Config.Annotations[v1alpha1.ApprovedRevisionAnnotation])
}

// byRehearsal says whether a rejection, which may be nil, is one that approval or another rehearsalPolicy lifts.
func byRehearsal(r *v1alpha1.Rejection) bool {
	return r != nil && (r.Reason == v1alpha1.ReasonRehearsalFailed || r.Reason == v1alpha1.ReasonRehearsalInconclusive)
}

// judgeRehearsal says what a result means for the requested revision. Only Safe passes. Any other result clears
// the step, with a warning, only where stopping would lock an administrator out.
func (f facts) judgeRehearsal(result *v1alpha1.Rehearsal) Verdict {
	found := Finding{Reason: RehearsalSays}
	switch {
	case result.Verdict == v1alpha1.RehearsalSafe:
		return pass()
	case f.rehearsalPolicy() != v1alpha1.RehearsalPolicyEnforce:
		return doubt(found)
	}
	switch alone := f.onlyScheduler(); {
	case alone.Outcome == Pending:
		return alone
	case alone.Outcome == Passed:
		return doubt(Finding{Reason: NoOtherScheduler})
	case result.Verdict == v1alpha1.RehearsalHarmful && (f.Requested.HasExtenders() || f.firstPrimary() && f.mayHaveRival()):
		// An extender that is down refuses pods or, if it is ignorable, lets them go anywhere. A scheduler
		// without a lease sends no event when it stops.
		return retry(found)
	case result.Verdict == v1alpha1.RehearsalHarmful:
		return fail(found)
	case f.provedHarmful() && !f.disprovesHarm(result):
		return retry(Finding{Reason: HarmStands})
	case f.returning():
		return doubt(Finding{Reason: ServedBefore})
	case f.followsCluster() && result.Error == "":
		// Any user can create pods that cannot be rehearsed, or too many for the time.
		return doubt(Finding{Reason: OnlyFollows})
	default:
		return retry(Finding{Reason: NotShownSafe})
	}
}

func (f facts) firstPrimary() bool { return f.primary() && len(f.goodRevisions("")) == 0 }

// onlyScheduler passes when the cluster has no scheduler but the requested one, and fails when it has another.
func (f facts) onlyScheduler() Verdict {
	if !f.firstPrimary() || !f.mayHaveRival() {
		return fail(Finding{})
	}
	switch seen := f.Status.Rollout.OtherSchedulerSeenAt; {
	case aloneOnProfile(f).Outcome == Passed:
		return pass()
	case seen != nil && !seen.Before(&f.canary().StartedAt):
		return fail(Finding{})
	default:
		return pendingOn(podChanges, Finding{Reason: LookingForRival}) // watchForRival has the probe and the deadline.
	}
}

// followsCluster says whether the requested revision comes of a new release or a renewed Secret, and of no edit.
func (f facts) followsCluster() bool {
	return f.Requested.AsksLike(f.Revisions[f.Status.CurrentRevision])
}

// returning says whether spec asks again for what has served. After an upgrade, the same spec gives a new revision.
func (f facts) returning() bool {
	return f.GoodOutcome(f.Requested.ID) != nil || !f.followsCluster() && slices.ContainsFunc(f.Status.History, func(entry v1alpha1.RevisionOutcome) bool {
		return Good(entry.Outcome) && f.Requested.AsksLike(f.Revisions[entry.Revision])
	})
}

// provedBefore says whether a revision has been rolled out with a Safe verdict.
func (f facts) provedBefore(revision string) bool {
	last := f.GoodOutcome(revision)
	return last != nil && !last.Unproven
}

// proved says whether the canary's revision has a Safe verdict. One that only schedules like the serving revision is
// no better proved than that.
func (f facts) proved() bool {
	result, current := f.Status.Rehearsal, f.Status.CurrentRevision
	safe := f.canary().Rehearsal == v1alpha1.RehearsalEnded && result != nil && result.Verdict == v1alpha1.RehearsalSafe
	return f.provedBefore(f.canary().Revision) || safe && (!f.Requested.SchedulesLike(f.Revisions[current]) || f.provedBefore(current))
}

// provedHarmful also asks the rejection, which is all that a restore of an earlier release's backup has.
func (f facts) provedHarmful() bool {
	return slices.Contains(f.Status.Rollout.HarmfulSettings, f.Requested.SchedulingDigest()) ||
		f.Rejection() != nil && f.Rejection().Reason == v1alpha1.ReasonRehearsalFailed
}

// disprovesHarm says whether a result is known to cover every workload that the requested revision was found to harm.
func (f facts) disprovesHarm(result *v1alpha1.Rehearsal) bool {
	r := f.Rejection()
	if result.Verdict != v1alpha1.RehearsalInconclusive {
		return result.Verdict == v1alpha1.RehearsalSafe
	}
	return !cutShort(result) && r != nil && r.HarmedWorkloads != nil && len(result.NotCoveredWorkloads) > 0 &&
		!slices.ContainsFunc(*r.HarmedWorkloads, func(workload string) bool { return slices.Contains(result.NotCoveredWorkloads, workload) })
}

func cutShort(result *v1alpha1.Rehearsal) bool { return result.Error != "" || result.OutOfTime }

// Workloads returns those that a result's findings name, each once.
func Workloads(result *v1alpha1.Rehearsal) (named []string) {
	for _, found := range result.Findings {
		if !slices.Contains(named, found.Workload) {
			named = append(named, found.Workload)
		}
	}
	return named
}
