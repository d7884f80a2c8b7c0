package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
)

// A gate answers one question, and changes nothing.
type gate func(facts) Verdict

// Outcome is a gate's answer.
type Outcome string

// The outcomes.
const (
	// Pending means that the answer is still open.
	Pending Outcome = "Pending"
	// Passed means that the gate has seen what it asks for.
	Passed Outcome = "Passed"
	// Inconclusive means that the gate has found nothing wrong, and never will be able to tell. The doubt is recorded.
	Inconclusive Outcome = "Inconclusive"
	// Retry means a failure whose cause may go away without an edit.
	Retry Outcome = "Retry"
	// Failed means a failure of the revision itself.
	Failed Outcome = "Failed"
	// Diverted means that the step's question no longer applies. The reason says where to go.
	Diverted Outcome = "Diverted"
)

// event is something that makes the operator decide again.
type event string

const (
	configChanges  event = "the config changes"
	podChanges     event = "a pod changes"
	leaseChanges   event = "the lease changes hands"
	refusalChanges event = "the API server answers a write differently"
)

// Verdict is an outcome and its grounds.
type Verdict struct {
	Outcome Outcome
	Finding
	// Alongside is what else a Pending verdict waits for.
	Alongside Finding
	// doubts are why the outcome is Inconclusive.
	doubts []Finding

	// A Pending verdict has WakeAt, awaits, or both.
	WakeAt time.Time
	awaits event

	needs  needs
	learnt learnt
}

// Finding is a reason with its evidence, which a Writer turns into words.
type Finding struct {
	Reason Reason
	// Words are another program's.
	Words string
	Probe v1alpha1.Probe
	// Subject names the node, config or revision that the reason speaks of.
	Subject  string
	Limit    time.Duration
	ExitCode int32
	// Done of total pods have been rehearsed.
	Done, Total int
}

// needs are what has to exist for a gate to get its answer.
type needs struct {
	canary bool
	probes []operand.Probe
	// probing is true for as long as probes may be offered.
	probing    bool
	activity   bool
	rehearsals []Rehearsal
}

// learnt is what a gate has to be told again next time, since the pods that showed it will be gone.
type learnt struct {
	probes []v1alpha1.Probe
	// rival is true if a scheduler without a lease has just answered.
	rival bool
	// rehearsal is how far one has come, and result is how it ended. why is set if no pod has given that result.
	rehearsal v1alpha1.RehearsalProgress
	result    *v1alpha1.Rehearsal
	why       Finding
}

func pass() Verdict               { return Verdict{Outcome: Passed} }
func doubt(found Finding) Verdict { return Verdict{Outcome: Inconclusive, doubts: []Finding{found}} }
func retry(found Finding) Verdict { return Verdict{Outcome: Retry, Finding: found} }
func fail(found Finding) Verdict  { return Verdict{Outcome: Failed, Finding: found} }
func divert(reason Reason) Verdict {
	return Verdict{Outcome: Diverted, Finding: Finding{Reason: reason}}
}

func pendingOn(awaited event, found Finding) Verdict {
	return Verdict{Outcome: Pending, Finding: found, awaits: awaited}
}

func pendingUntil(at time.Time, found Finding) Verdict {
	return Verdict{Outcome: Pending, Finding: found, WakeAt: at}
}

// until is Pending before a deadline, and the given verdict from then on.
func (f facts) until(deadline time.Time, meanwhile Finding, then Verdict) Verdict {
	if f.Reached(deadline) {
		return then
	}
	return pendingUntil(deadline, meanwhile)
}

// again is Pending on something that sends no event.
func (f facts) again(found Finding) Verdict { return pendingUntil(f.now.Add(recheck), found) }

// ends says whether the verdict settles a step, whatever the other gates say.
func (v Verdict) ends() bool {
	return v.Outcome == Retry || v.Outcome == Failed || v.Outcome == Diverted
}

// and is the verdict of two gates together. Where both have the same weight, the first one speaks.
func (v Verdict) and(other Verdict) Verdict {
	switch {
	case v.ends():
		return v
	case other.ends():
		return other
	case v.Outcome != Pending && other.Outcome != Passed:
		v.Outcome, v.Finding, v.Alongside = other.Outcome, other.Finding, other.Alongside
	}
	v.doubts = slices.Concat(v.doubts, other.doubts)
	v.WakeAt, v.awaits = sooner(v.WakeAt, other.WakeAt), cmp.Or(v.awaits, other.awaits)
	v.learnt.rival = v.learnt.rival || other.learnt.rival
	v.learnt.rehearsal, v.learnt.result = cmp.Or(v.learnt.rehearsal, other.learnt.rehearsal), cmp.Or(v.learnt.result, other.learnt.result)
	v.learnt.why = cmp.Or(v.learnt.why, other.learnt.why)
	if other.learnt.probes != nil {
		v.learnt.probes = other.learnt.probes
	}
	return v.needing(other.needs)
}

func (v Verdict) needing(more needs) Verdict {
	v.needs = needs{
		canary: v.needs.canary || more.canary, probes: slices.Concat(v.needs.probes, more.probes),
		probing: v.needs.probing || more.probing, activity: v.needs.activity || more.activity,
		rehearsals: slices.Concat(v.needs.rehearsals, more.rehearsals),
	}
	return v
}

// beside keeps an open question running without holding its step up.
func (v Verdict) beside() Verdict {
	if v.Outcome == Pending {
		v.Outcome, v.Finding = Passed, Finding{}
	}
	return v
}

// all asks gates in order, until one ends the step.
func all(gates ...gate) gate {
	return func(f facts) Verdict {
		verdict := pass()
		for _, ask := range gates {
			if verdict = verdict.and(ask(f)); verdict.ends() {
				break
			}
		}
		return verdict
	}
}
