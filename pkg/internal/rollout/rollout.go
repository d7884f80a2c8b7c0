// Package rollout decides, from what is seen of one config, what should exist next and what to report.
// It is pure: no client, no context, no clock. A decision has four parts:
//
//   - facts answer questions about what is seen;
//   - gates (gate_*.go) judge the facts, return a Verdict, and change nothing;
//   - the table (table.go) takes a step and a verdict to the next step, and alone writes the rollout's state;
//   - wanted.go derives the objects, and a Writer every sentence. Gates are given none.
//
// All state is in the config's status. The Deployment follows only a status that has been stored, so
// an operator that dies between acting and reporting repeats a harmless step and never undoes one.
package rollout

import (
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Decision is the facts after the table has moved the state as far as it can, and the verdicts that hold it there.
type Decision struct {
	facts
	Mode Mode
	// Edit is about the requested revision, Serving about the Deployment, stranding and sent about pending pods,
	// takeover about a standby, and forecast about a rehearsal that has given its verdict.
	Edit, Serving, stranding, sent, takeover, forecast Verdict
}

// Writer puts a decision into words.
type Writer interface {
	// Clause says a finding. Unless attempt is nil, it names that canary's profiles as the administrator knows them.
	Clause(found Finding, attempt *v1alpha1.Attempt) string
	// Rehearsal writes a result's message. why is set for a result that no pod has given.
	Rehearsal(result *v1alpha1.Rehearsal, why Finding)
	// CheckDoubt says why a check for stranded pods that names none has not cleared them all. It is empty if it has.
	CheckDoubt(result *v1alpha1.Rehearsal) string
	// Report returns the status with all that is derived, and that no later decision needs.
	Report(plan Plan) v1alpha1.KubeSchedulerOperatorConfigStatus
}

// Wording returns the Writer of a decision.
type Wording func(Decision) Writer

// Next decides one step for one config.
func Next(seen Seen, now time.Time, words Wording) Plan {
	d := advance(seen, now, words)
	plan := d.wanted()
	plan.Status = words(d).Report(plan)
	if at := d.wakeAt(); !at.IsZero() {
		plan.RequeueAfter = at.Sub(now)
	}
	return plan
}

// wakeAt is the next time at which the decision may change without any event, or zero.
func (d Decision) wakeAt() (at time.Time) {
	times := append(d.leftoverTimes(), d.Edit.WakeAt, d.Serving.WakeAt, d.stranding.WakeAt, d.sent.WakeAt, d.takeover.WakeAt, d.forecast.WakeAt, d.Rival().expires)
	for _, wait := range d.waits() {
		times = append(times, wait.stallsAt)
	}
	if d.Election.Held() {
		times = append(times, d.Election.expires)
	}
	if since := d.Status.Rollout.ShortSince; since != nil {
		times = append(times, since.Add(ShortLimit))
	}
	if len(d.Status.Rollout.DroppedProfiles) > 0 {
		times = append(times, d.now.Add(DroppedRecheck))
	}
	for _, t := range times {
		if t.After(d.now) {
			at = sooner(at, t)
		}
	}
	return at
}
