package rollout

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// One exit may be somebody's kill. A second during a rollout is a pattern, as is a third of one pod after it.
const (
	crashesInRollout = 2
	crashesInLoop    = 3
)

// wayBackOpen passes when nothing runs, the edit cannot go ahead, and a good revision can.
func wayBackOpen(f facts) Verdict {
	stuck := f.canary() == nil && (f.Requested == nil || f.Rejection() != nil || f.Conflict() != nil)
	switch {
	case !stuck || len(f.goodRevisions("")) == 0:
		return atRest(f)
	case f.fallback("") == nil:
		return f.again(Finding{Reason: nothingToDo}) // Another config still holds its profiles.
	default:
		return pass()
	}
}

// revisionKept diverts when neither a record nor a pod of the Deployment's revision is left.
func revisionKept(f facts) Verdict {
	if f.Revisions[Deployed(f.Status)] == nil && f.Deployment == nil && len(f.Schedulers("")) == 0 {
		return divert(revisionLost)
	}
	return pass()
}

// replicasMatch heeds spec's replicas, but not those of an edit that is refused or not yet promoted.
func replicasMatch(f facts) Verdict {
	if f.Asks(Deployed(f.Status)) && f.Status.Replicas != f.Replicas {
		return divert(replicasChanged)
	}
	return pass()
}

// podsHold fails a promoted revision whose pods crash or do not start. A pod's node is not the revision's fault.
func podsHold(f facts) Verdict {
	attempt, verdict := f.promotion(), pass()
	pods := f.Schedulers(attempt.Revision)
	if f.CountReady(pods) > 0 && f.fallback(attempt.Revision) == nil {
		return verdict // One pod's trouble must not take away the only scheduler.
	}
	var total int32
	for _, pod := range pods {
		if pod.Spec.NodeName == "" || f.onLostNode(pod) || f.misplaced(pod) {
			continue
		}
		n := crashes(pod, attempt.StartedAt.Time)
		if total += n; n > 0 && total >= crashesInRollout {
			return verdict.and(f.crashed(pod))
		}
		if !ContainerStatus(pod).Ready {
			verdict = verdict.and(f.starts(pod).beside())
		}
	}
	return verdict
}

// rolledOut says whether exactly the wanted pods run, and are ready.
func (f facts) rolledOut() bool {
	ready := f.CountReady(f.Schedulers(f.promotion().Revision))
	return ready == f.Status.Replicas && len(f.Schedulers("")) == int(ready)
}

func podsReady(f facts) Verdict {
	attempt, late := f.promotion(), Finding{Reason: PodsLate, Limit: stepLimit}
	deadline := f.Deadline(stepLimit, attempt.StepStartedAt.Time)
	switch {
	case f.rolledOut():
		return pass()
	case f.fallback(attempt.Revision) == nil && f.CountReady(f.Schedulers(attempt.Revision)) > 0:
		// With nothing to return to, too few pods are better than none.
		return f.until(deadline, Finding{Reason: PodsUnready}, doubt(late))
	default:
		return f.until(deadline, Finding{Reason: PodsUnready}, retry(late))
	}
}

// podsSettle has nothing further to return to, so at its deadline the step only stops being a rollout.
func podsSettle(f facts) Verdict {
	if f.rolledOut() {
		return pass()
	}
	return f.until(f.Deadline(stepLimit, f.promotion().StepStartedAt.Time), Finding{Reason: PodsUnready}, doubt(Finding{Reason: PodsLate, Limit: stepLimit}))
}

// leaderAnswers passes when a pod of the promoted revision leads, and answers the probes under its real profile names.
func leaderAnswers(f facts) Verdict {
	switch attempt := f.promotion(); {
	case f.Election.Foreign():
		return divert(otherLeads)
	case f.Election.Pod == nil || names.RevisionOf(f.Election.Pod) != attempt.Revision:
		return f.leaseTaken(attempt)
	case !f.probing():
		return pass()
	case f.Revisions[attempt.Revision] == nil:
		return doubt(Finding{Reason: LeaderUnasked})
	default:
		return f.runProbes(attempt, LeaderPlacing, f.judgeLeader)
	}
}

func (f facts) judgeLeader(probe v1alpha1.Probe, r reply) (v1alpha1.Probe, Verdict) {
	waiting, unasked := Finding{Reason: LeaderPlacing}, doubt(Finding{Reason: LeaderUnasked}).and(doubt(r.obstacle))
	switch r.answer {
	case bound:
		return moved(probe, v1alpha1.ProbePlaced)
	case unschedulable:
		// It answers, and the canary has shown that it places what the last revision could.
		return moved(probe, v1alpha1.ProbeUnplaceable)
	case schedulerError:
		return probe, f.until(f.Deadline(errorLimit, r.at), waiting, probeError(probe, r))
	case altered:
		return probe, unasked
	case silent:
		verdict, deadline := f.untilLeaderIdle(r, waiting, fail(Finding{Reason: LeaderHangs, Limit: silenceLimit})), f.Deadline(stepLimit, r.offered, f.Election.acquired)
		if verdict.Outcome == Pending && f.Reached(deadline) {
			return probe, doubt(Finding{Reason: LeaderBusy, Limit: stepLimit})
		}
		return probe, verdict
	}
	if r.obstacle.Reason == NoReason {
		return probe, r.unanswered(LeaderPlacing)
	}
	return probe, f.until(f.Deadline(stepLimit, f.promotion().StepStartedAt.Time), r.obstacle, unasked)
}

func (f facts) leaseTaken(attempt *v1alpha1.Attempt) Verdict {
	waiting, unheld := Finding{Reason: LeaseAwaited}, Finding{Reason: LeaseUnheld, Limit: silenceLimit}
	if revision := f.Revisions[attempt.Revision]; revision != nil {
		unheld.Limit += 3 * revision.RetryPeriod() // A follower's tries are jittered to 2.2 times the period.
	}
	then := fail(unheld)
	if f.Election.abandonedFor > 0 {
		then = retry(unheld) // The last leader's node may be lost with the followers on it, and not be marked so yet.
	}
	verdict := pass()
	for _, pod := range f.Schedulers(attempt.Revision) {
		if f.Election.Held() || !f.ready(pod) {
			continue
		}
		// A pod that has restarted asks for the lease only once it is ready again, and then waits out an abandoned one.
		readySince := PodCondition(pod, corev1.PodReady).LastTransitionTime
		deadline := f.Deadline(unheld.Limit, f.Election.expires, attempt.StepStartedAt.Add(f.Election.abandonedFor), readySince.Add(f.Election.abandonedFor))
		verdict = verdict.and(f.until(deadline, waiting, then))
	}
	// An old leader that vanished holds the lease for up to five minutes more.
	late := Finding{Reason: LeaseLate, Limit: 2 * stepLimit}
	return verdict.and(f.until(f.Deadline(late.Limit, attempt.StepStartedAt.Time), waiting, retry(late)))
}

// staysUp fails a revision whose pod falls into a crash loop soon after its rollout.
func staysUp(f facts) Verdict {
	id := f.Status.CurrentRevision
	last := f.GoodOutcome(id)
	if last == nil || f.Reached(last.FinishedAt.Add(probation)) || f.fallback(id) == nil {
		return pass()
	}
	for _, pod := range f.Schedulers(id) {
		if crashes(pod, last.FinishedAt.Add(-time.Second)) >= crashesInLoop {
			// Whatever the cause, a retry would pass its probes again, and then crash again.
			return fail(f.crashed(pod).Finding)
		}
	}
	return pass()
}

// ourTurn passes when a revision that has stood by gets to lead.
func ourTurn(f facts) Verdict {
	id, waiting := f.Status.CurrentRevision, Finding{Reason: nothingToDo}
	switch {
	case f.Revisions[id] == nil || f.CountReady(f.Schedulers(id)) == 0:
		return pendingOn(podChanges, waiting)
	case f.Election.Ours:
		return pass()
	case f.Election.Held():
		return pendingOn(leaseChanges, waiting)
	default:
		// The lease is free for a moment when it passes between two of another scheduler's replicas.
		return f.until(f.Deadline(handoverLimit, f.Election.expires), waiting, pass())
	}
}
