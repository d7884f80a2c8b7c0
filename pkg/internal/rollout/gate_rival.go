package rollout

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
)

// mayHaveRival says whether the primary is about to start on a lease that nobody holds.
func (f facts) mayHaveRival() bool {
	return f.primary() && Deployed(f.Status) == "" && !f.Election.Held() && f.RivalLease == nil
}

// BarredByRival says whether a stock scheduler's own lease keeps the primary from starting. One that has run out
// counts too, since its holder may only be pausing.
func (f facts) BarredByRival() bool { return f.RivalLease != nil && Deployed(f.Status) == "" }

// Rival is who holds the rival lease.
func (f facts) Rival() leaseState {
	return readLease(Seen{Config: f.Config, Lease: f.RivalLease}, f.now)
}

// noRivalLease passes when no stock scheduler would bind pods beside the primary.
func noRivalLease(f facts) Verdict {
	if f.BarredByRival() {
		return pendingOn(leaseChanges, Finding{Reason: RivalHasLease})
	}
	return pass()
}

// watchForRival starts the wait of aloneOnProfile while the canary runs.
func watchForRival(f facts) Verdict { return aloneOnProfile(f).beside() }

// aloneOnProfile passes when the primary can start without a second scheduler binding the same pods.
// The lease sees to that, unless the other takes no lease, as on single-server k3s. So before the primary
// first starts on an unheld lease, default-scheduler is offered a probe, which nobody must answer.
func aloneOnProfile(f facts) Verdict {
	if !f.mayHaveRival() {
		return pass()
	}
	looking, limit, round := Finding{Reason: LookingForRival}, aloneAfter, int64(0)
	if seen := f.Status.Rollout.OtherSchedulerSeenAt; seen != nil {
		if next := seen.Add(lookAgainAfter); !f.Reached(next) {
			return pendingUntil(next, looking)
		}
		// A scheduler that is known to exist may only be restarting.
		limit, round = silenceLimit, seen.Unix()
	}
	r := f.replyOfServing(operand.Probe{
		Name:          fmt.Sprintf("probe-%s-alone-%d", f.canary().ID, round),
		SchedulerName: corev1.DefaultSchedulerName,
		Tolerant:      true,
		Revision:      f.Requested,
	})
	offer := needs{probes: r.pods}
	switch {
	case r.answer == notOffered:
		return r.unanswered(LookingForRival).needing(offer)
	case r.answer == altered && f.Reached(r.offered.Add(lookAgainAfter)):
		return pendingOn(podChanges, r.obstacle) // Once it is deleted, a new pod meets admission as it is now.
	case r.answer == altered:
		return pendingUntil(r.offered.Add(lookAgainAfter), r.obstacle).needing(offer)
	case r.answer == silent && !f.Activity.LastAttempt[corev1.DefaultSchedulerName].After(r.offered):
		return f.untilIdle(limit, looking, pass(), r.at).needing(offer).needing(needs{activity: true})
	default:
		verdict := pendingUntil(f.Stamp().Add(lookAgainAfter), looking)
		verdict.learnt.rival = true
		return verdict
	}
}
