package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// answer is what has become of a probe pod.
type answer int

const (
	// notOffered is a pod that does not exist yet, or that admission holds back.
	notOffered answer = iota
	// altered is a pod that admission has taken away from the scheduler that was asked.
	altered
	silent
	bound
	unschedulable
	schedulerError
)

// reply is a probe pod as it is seen.
type reply struct {
	answer answer
	// words are the scheduler's.
	words string
	// obstacle is what admission did to a pod that is notOffered or altered, if anything.
	obstacle Finding
	// offered is when the pod was created, and at is when it was answered or its silence began.
	offered, at time.Time
	// pods keep the question open.
	pods []operand.Probe
}

func (f facts) replyTo(probe operand.Probe) reply {
	r, pod := reply{pods: []operand.Probe{probe}}, f.pod(probe.Name)
	if pod == nil {
		if err := f.Refusals["Pod/"+probe.Name]; err != nil {
			r.obstacle = Finding{Reason: ProbeDenied, Words: err.Error()}
		}
		return r
	}
	scheduled := PodCondition(pod, corev1.PodScheduled)
	r.words, r.offered, r.at = scheduled.Message, pod.CreationTimestamp.Time, scheduled.LastTransitionTime.Time
	switch {
	case pod.Spec.SchedulerName != probe.SchedulerName:
		r.answer, r.obstacle = altered, Finding{Reason: ProbeRedirected, Subject: pod.Spec.SchedulerName}
	case pod.Spec.NodeName != "" && scheduled.Status == "" && pod.Status.Phase != corev1.PodFailed:
		// A binding sets the node and the condition in one write. A kubelet that refuses the pod drops the condition.
		r.answer, r.obstacle = altered, Finding{Reason: ProbePreassigned, Subject: pod.Spec.NodeName}
	case pod.Spec.NodeName != "":
		r.answer = bound
	case scheduled.Reason == corev1.PodReasonUnschedulable:
		r.answer = unschedulable
	case scheduled.Reason == corev1.PodReasonSchedulerError:
		r.answer = schedulerError
	case len(pod.Spec.SchedulingGates) > 0:
		r.obstacle = Finding{Reason: ProbeGated, Subject: pod.Spec.SchedulingGates[0].Name}
	default:
		r.answer, r.at = silent, r.offered
	}
	return r
}

// replyOfServing is replyTo for a scheduler that has real pods in its queue. Where a backlog may be why it is
// silent, it gets the same probe again at the head of the queue, so that no event has to be believed.
func (f facts) replyOfServing(probe operand.Probe) reply {
	r, urgent := f.replyTo(probe), probe
	urgent.Name, urgent.Urgent = probe.Name+"-urgent", true
	if r.answer != silent || f.pod(urgent.Name) == nil && !f.Activity.LastSign.After(r.at) {
		return r
	}
	if second := f.replyTo(urgent); second.answer == notOffered || second.answer == altered {
		r.at = f.Activity.LastSign
	} else {
		r.answer, r.words, r.at = second.answer, second.words, second.at
	}
	r.pods = append(r.pods, urgent)
	return r
}

// unanswered is the verdict on a probe that is notOffered.
func (r reply) unanswered(meanwhile Reason) Verdict {
	if r.obstacle.Reason != NoReason {
		return pendingOn(refusalChanges, r.obstacle)
	}
	return pendingOn(podChanges, Finding{Reason: meanwhile})
}

// untilIdle is Pending until the lease's holder has attempted no pod for limit. A probe queues behind real pods of
// every profile, so its own silence proves nothing.
func (f facts) untilIdle(limit time.Duration, meanwhile Finding, then Verdict, since ...time.Time) Verdict {
	watching := f.again(meanwhile).needing(needs{activity: true})
	if f.Activity.Since.IsZero() {
		return watching.and(pendingUntil(f.now.Add(time.Second), meanwhile))
	}
	since = append(since, f.Activity.Since)
	profiles := []string{corev1.DefaultSchedulerName}
	if leader := f.Election.Pod; leader != nil {
		profiles, since = names.ProfilesOf(leader), append(since, f.Activity.LastReport[leader.Name])
	}
	for _, profile := range profiles {
		since = append(since, f.Activity.LastAttempt[profile])
	}
	if deadline := f.Deadline(limit, since...); !f.Reached(deadline) {
		return watching.and(pendingUntil(deadline, meanwhile))
	}
	return then.needing(needs{activity: then.Outcome == Pending})
}

// untilLeaderIdle is untilIdle for a leader that is known to be alive. One whose node is lost is silent too, but
// stops renewing its lease, and its follower will answer.
func (f facts) untilLeaderIdle(r reply, meanwhile Finding, then Verdict) Verdict {
	if f.Lease.Spec.RenewTime.Time.Before(r.at.Add(silenceLimit / 2)) {
		then = f.again(meanwhile)
	}
	return f.untilIdle(silenceLimit, meanwhile, then, r.at, f.Election.acquired)
}

// probesOf returns a copy of an attempt's probes: for each profile, one that tolerates no taint and one that tolerates all.
func probesOf(attempt *v1alpha1.Attempt) []v1alpha1.Probe {
	if attempt.Probes != nil {
		return slices.Clone(attempt.Probes)
	}
	var probes []v1alpha1.Probe
	for _, profile := range attempt.Profiles {
		probes = append(probes,
			v1alpha1.Probe{Profile: profile, State: v1alpha1.ProbeOffered},
			v1alpha1.Probe{Profile: profile, State: v1alpha1.ProbeOffered, Tolerant: true})
	}
	return probes
}

func settled(probe v1alpha1.Probe) bool {
	return probe.State == v1alpha1.ProbePlaced || probe.State == v1alpha1.ProbeUnplaceable
}

func forCanary(attempt *v1alpha1.Attempt, probe v1alpha1.Probe) bool {
	return attempt.Step == v1alpha1.StepVerifying && probe.State != v1alpha1.ProbeComparing
}

// probePod names a new pod for each state of a probe, since an answer belongs to the pod that got it.
func probePod(attempt *v1alpha1.Attempt, n int, probe v1alpha1.Probe, revision *revisions.Revision) operand.Probe {
	pod := operand.Probe{
		Name:          fmt.Sprintf("probe-%s-%d-%s", attempt.ID, n, strings.ToLower(string(probe.State))),
		SchedulerName: probe.Profile,
		Tolerant:      probe.Tolerant,
		Revision:      revision,
	}
	if forCanary(attempt, probe) {
		pod.SchedulerName = names.CanaryProfile(attempt.ID, slices.Index(attempt.Profiles, probe.Profile))
	}
	return pod
}

// A probeJudge reads one reply. It returns the probe in its next state and Passed, or else a verdict on the step.
type probeJudge func(v1alpha1.Probe, reply) (v1alpha1.Probe, Verdict)

// runProbes has judge advance each open probe, and needs the pods of those that stay open.
func (f facts) runProbes(attempt *v1alpha1.Attempt, meanwhile Reason, judge probeJudge) Verdict {
	revision, probes, verdict := f.Revisions[attempt.Revision], probesOf(attempt), pass()
	for n, probe := range probes {
		if settled(probe) {
			continue
		}
		ask := f.replyOfServing
		if forCanary(attempt, probe) {
			ask = f.replyTo
		}
		r := ask(probePod(attempt, n, probe, revision))
		next, one := judge(probe, r)
		switch {
		case one.ends() || one.Outcome == Inconclusive:
			return one
		case one.Outcome == Pending && one.Reason != meanwhile:
			verdict = one.needing(needs{probes: r.pods}).and(verdict) // An obstacle says more than a wait.
		case one.Outcome == Pending:
			verdict = verdict.and(one.needing(needs{probes: r.pods}))
		case settled(next):
			probes[n] = next
		default:
			probes[n] = next
			verdict = verdict.and(pendingOn(podChanges, Finding{Reason: meanwhile}).needing(needs{probes: []operand.Probe{probePod(attempt, n, next, revision)}}))
		}
	}
	verdict.learnt.probes = probes
	return verdict.needing(needs{probing: true})
}

func moved(probe v1alpha1.Probe, to v1alpha1.ProbeState) (v1alpha1.Probe, Verdict) {
	probe.State = to
	return probe, pass()
}

func probeError(probe v1alpha1.Probe, r reply) Verdict {
	found := Finding{Reason: ProbeFails, Probe: probe, Words: r.words}
	if outsideCause.MatchString(r.words) {
		return retry(found)
	}
	return fail(found)
}
