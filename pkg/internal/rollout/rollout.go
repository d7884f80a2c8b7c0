// Package rollout decides, from what is seen of one config, what should exist next and what to report.
// It is pure: no client, no context, no clock. A decision has four parts:
//
//   - facts answer questions about what is seen;
//   - gates (gate_*.go) judge the facts, return a Verdict, and change nothing;
//   - the table (table.go) takes a step and a verdict to the next step, and alone writes the rollout's state;
//   - wanted.go derives the objects, and the report (report*.go) every sentence.
//
// All state is in the config's status. The Deployment follows only a status that has been stored, so
// an operator that dies between acting and reporting repeats a harmless step and never undoes one.
package rollout

import (
	"time"
)

// Decision is the facts after the table has moved the state as far as it can, and the verdicts that hold it there.
type Decision struct {
	facts
	Mode Mode
	// Edit is about the requested revision, serving about the Deployment, stranding about pending pods, and
	// takeover about a standby.
	Edit, Serving, stranding, takeover Verdict
}

// Next decides one step for one config.
func Next(seen Seen, now time.Time) Plan {
	d := advance(seen, now)
	plan := d.wanted()
	plan.Status = d.report(plan)
	if at := d.wakeAt(); !at.IsZero() {
		plan.RequeueAfter = at.Sub(now)
	}
	return plan
}

// wakeAt is the next time at which the decision may change without any event, or zero.
func (d Decision) wakeAt() (at time.Time) {
	times := append(d.leftoverTimes(), d.Edit.WakeAt, d.Serving.WakeAt, d.stranding.WakeAt, d.takeover.WakeAt, d.Rival().expires)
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
