package rollout

import (
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Wait is an attempt that a gate holds up. Some waits have no deadline, since the attempt goes on as soon as their cause is gone.
type Wait struct {
	Attempt *v1alpha1.Attempt
	Finding
	// stallsAt is from when the wait is a fault.
	stallsAt time.Time
}

// waits leaves out a primary that stays off for another scheduler, which is as it should be.
func (d Decision) waits() (waits []Wait) {
	add := func(attempt *v1alpha1.Attempt, verdict Verdict) {
		if d.Mode != Managed || attempt == nil || attempt.Step == v1alpha1.StepVerified && d.KeptOff() {
			return
		}
		limit := stallLimit
		if attempt == d.canary() && verdict.Reason.clustersDoing() {
			limit = obstacleLimit
		}
		waits = append(waits, Wait{attempt, verdict.Finding, d.Deadline(limit, attempt.StepStartedAt.Time)})
	}
	add(d.canary(), d.Edit)
	add(d.promotion(), d.Serving)
	return waits
}

// Stalled returns a wait that has lasted too long, or nil. A new operator does not grant one that is known to have more time.
func (d Decision) Stalled() *Wait {
	known := Condition(d.Status, v1alpha1.ConditionDegraded)
	for _, wait := range d.waits() {
		if d.Reached(wait.stallsAt) || known.Reason == v1alpha1.ReasonRolloutStalled && wait.Reason.clustersDoing() && wait.Attempt.StepStartedAt.Before(&known.LastTransitionTime) {
			return &wait
		}
	}
	return nil
}

// KeptOff says whether the primary stays off because another scheduler would bind pods beside it.
func (f facts) KeptOff() bool {
	return f.BarredByRival() || f.Status.Rollout.OtherSchedulerSeenAt != nil
}
