package rollout

import (
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// editAsked passes when spec asks for a revision that needs a canary.
func editAsked(f facts) Verdict {
	switch {
	case f.Requested == nil || f.Asks(Deployed(f.Status)):
		return atRest(f)
	case f.Conflict() != nil:
		return f.again(Finding{Reason: nothingToDo})
	case f.Asks(f.Status.CurrentRevision):
		return divert(undone)
	default:
		return pass()
	}
}

func atRest(facts) Verdict { return pendingOn(configChanges, Finding{Reason: nothingToDo}) }

// rejectionStands ends a rejection once spec asks for something else, or the revision serves all the same.
func rejectionStands(f facts) Verdict {
	r := f.Status.Rollout.Rejection
	waived := r.Policy != f.policy() || byRehearsal(r) && (f.rehearsalPolicy() != v1alpha1.RehearsalPolicyEnforce || f.approved())
	if r.Revision == f.Status.CurrentRevision || f.Requested != nil && (!f.Asks(r.Revision) || waived) {
		return divert(superseded)
	}
	return pass()
}

// retryDue passes when the cause of a rejection may have passed: with time or, for harm to workloads, with the nodes,
// or with a taker for a profile that the revision drops.
func retryDue(f facts) Verdict {
	r, waiting := f.Rejection(), Finding{Reason: nothingToDo}
	if r == nil {
		return atRest(f)
	}
	verdict := atRest(f)
	switch i := slices.IndexFunc(f.Status.History, func(entry v1alpha1.RevisionOutcome) bool { return entry.Revision == r.Revision }); {
	case r.RetryAt != nil:
		verdict = f.until(r.RetryAt.Time, waiting, pass())
	case r.Reason != v1alpha1.ReasonRehearsalFailed || i < 0:
	case r.Nodes != "" && r.Nodes != f.NodesDigest || slices.ContainsFunc(f.takers(), f.reliable):
		verdict = f.until(f.Status.History[i].FinishedAt.Add(backoff(r)), waiting, pass())
	case len(f.leaving()) > 0:
		verdict = f.again(waiting)
	}
	if verdict.Outcome == Pending && byRehearsal(r) && f.firstPrimary() && f.mayHaveRival() && f.Status.Rollout.OtherSchedulerSeenAt == nil {
		// The stock scheduler has stopped. A mere restart of it must not let harm in.
		limit := handoverLimit
		if r.Reason == v1alpha1.ReasonRehearsalFailed {
			limit = ShortLimit
		}
		return f.until(f.Deadline(limit, f.Election.expires), waiting, pass())
	}
	return verdict
}

func backoff(r *v1alpha1.Rejection) time.Duration {
	return min(firstRetry<<min(max(r.Attempts, 1)-1, 10), lastRetry)
}

func stillAsked(f facts) Verdict {
	if id := f.canary().Revision; !f.Asks(id) || id == Deployed(f.Status) || f.Conflict() != nil || f.canary().Approved && !f.approved() {
		return divert(superseded)
	}
	return pass()
}

// firstConfirmed waits while a revision leads that nothing came before. Superseded, it would be nothing to return to.
func firstConfirmed(f facts) Verdict {
	if first := f.trial(); f.Status.CurrentRevision == "" && first != nil && first.Step == v1alpha1.StepConfirming && f.Election.Pod != nil {
		return pendingOn(podChanges, Finding{Reason: FirstUnconfirmed, Subject: first.Revision})
	}
	return pass()
}

func revisionStored(f facts) Verdict {
	if err := f.Refusals["ConfigMap/"+names.ConfigMapName(f.Config.Name, f.Requested.ID)]; err != nil {
		return pendingOn(refusalChanges, Finding{Reason: RevisionUnstored, Words: err.Error()})
	}
	return pass()
}

// profilesFree passes when no other config holds the revision's profiles. Where configs wait for each other's,
// one of them stops its pods, but only once all have passed their canaries.
func profilesFree(f facts) Verdict {
	blockers := f.blockers()
	if len(blockers) == 0 {
		return pass()
	}
	waiting := Finding{Reason: SwapWaits, Subject: blockers[0].Config, Probe: v1alpha1.Probe{Profile: blockers[0].Profile}}
	switch {
	case Deployed(f.Status) == "" || f.ring() == nil:
		late := waiting
		late.Reason, late.Limit = SwapLate, 2*stepLimit
		return f.again(waiting).and(f.until(f.Deadline(late.Limit, f.canary().StepStartedAt.Time), waiting, retry(late)))
	case f.mustGiveWay():
		return divert(givesWay)
	default:
		return f.again(waiting)
	}
}
