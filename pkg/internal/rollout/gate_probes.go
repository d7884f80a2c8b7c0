package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

var placing = Finding{Reason: CanaryPlacing}

// probesPlaced passes when the canary has bound every probe. It is Inconclusive about a probe that the canary
// cannot place and the serving scheduler does no better with, as on tainted nodes or for an empty pool.
func probesPlaced(f facts) Verdict {
	account := names.Name(f.Config.Name)
	switch refused := cmp.Or(f.Refusals["Role/"+account], f.Refusals["RoleBinding/"+account]); {
	case !f.probing():
		return pass()
	case f.inCanaryGap():
		return pendingOn(podChanges, placing)
	case refused != nil:
		// Without its lease the canary would be silent, through no fault of the revision.
		return pendingOn(refusalChanges, Finding{Reason: PermissionRefused, Words: refused.Error()})
	}
	verdict := f.runProbes(f.canary(), CanaryPlacing, func(probe v1alpha1.Probe, r reply) (v1alpha1.Probe, Verdict) {
		switch {
		case r.answer == notOffered:
			return probe, r.unanswered(CanaryPlacing)
		case r.answer == altered:
			return probe, retry(r.obstacle)
		case probe.State == v1alpha1.ProbeComparing:
			return f.judgeComparison(probe, r)
		default:
			return f.judgeCanary(probe, r)
		}
	})
	probes := verdict.learnt.probes
	if i := slices.IndexFunc(probes, func(p v1alpha1.Probe) bool { return p.State == v1alpha1.ProbeUnplaceable }); i >= 0 {
		verdict = verdict.and(doubt(Finding{Reason: NobodyPlaces, Probe: probes[i]}))
	}
	if f.canary().IgnoresOtherPods {
		verdict = verdict.and(doubt(Finding{Reason: OtherPodsIgnored}))
	}
	return verdict
}

func (f facts) judgeCanary(probe v1alpha1.Probe, r reply) (v1alpha1.Probe, Verdict) {
	canary := f.pod(f.canaryName())
	switch r.answer {
	case bound:
		timeout, slow := f.waitedForExtender(r, canary)
		if !slow {
			return moved(v1alpha1.Probe{Profile: probe.Profile, Tolerant: probe.Tolerant}, v1alpha1.ProbePlaced)
		}
		if probe.State != v1alpha1.ProbeSlow {
			return moved(probe, v1alpha1.ProbeSlow)
		}
		return probe, retry(Finding{Reason: ProbeSlow, Probe: probe, Limit: timeout})
	case schedulerError:
		return probe, probeError(probe, r)
	case unschedulable:
		return f.judgeRefusal(probe, r)
	}
	if canary == nil || !ContainerStatus(canary).Ready {
		return probe, pendingOn(podChanges, placing)
	}
	deadline := f.Deadline(silenceLimit, r.at, PodCondition(canary, corev1.PodReady).LastTransitionTime.Time)
	return probe, f.until(deadline, placing, retry(Finding{Reason: ProbeUnanswered, Probe: probe, Limit: silenceLimit}))
}

// judgeRefusal gives the canary a second try, lest room that came free between two schedulers' attempts count against it.
func (f facts) judgeRefusal(probe v1alpha1.Probe, r reply) (v1alpha1.Probe, Verdict) {
	switch probe.State {
	case v1alpha1.ProbeReoffered:
		return probe, fail(Finding{Reason: ProbeRefused, Probe: probe, Words: r.words})
	case v1alpha1.ProbeContested:
		return probe, retry(Finding{Reason: ProbeRefusedForMore, Probe: probe, Words: r.words})
	}
	probe.Message, probe.Crowded = wording.Clip(r.words), crowding.MatchString(r.words)
	if !f.served(probe.Profile) {
		return f.uncompared(probe)
	}
	return moved(probe, v1alpha1.ProbeComparing)
}

// judgeComparison reads what the serving scheduler made of a probe that the canary could not place.
func (f facts) judgeComparison(probe v1alpha1.Probe, r reply) (v1alpha1.Probe, Verdict) {
	var patience Verdict
	switch {
	case r.answer == bound:
		return moved(probe, v1alpha1.ProbeReoffered)
	case r.answer == unschedulable && crowding.MatchString(r.words) && !probe.Crowded:
		// Any user can fill the nodes or repel the probes, which must not make a worse revision look as good.
		return moved(probe, v1alpha1.ProbeContested)
	case r.answer == unschedulable:
		return f.uncompared(probe)
	case f.primary() && f.Election.Foreign() && probe.Profile != corev1.DefaultSchedulerName:
		return f.uncompared(probe) // The stock scheduler has none of the profiles that a standby primary adds.
	case r.answer == schedulerError:
		patience = f.until(f.Deadline(errorLimit, r.at), placing, pass())
	default:
		patience = f.comparisonSilent(r)
	}
	unanswered := retry(Finding{Reason: ComparisonUnanswered, Probe: probe})
	switch {
	case patience.Outcome == Pending:
		return probe, patience.and(f.until(f.Deadline(stepLimit, r.offered), placing, unanswered))
	case probe.Tolerant && (!probe.Crowded || f.canary().IgnoresOtherPods) && (f.Election.Held() || Deployed(f.Status) != ""):
		// The profile places nothing at all, and a scheduler that hangs is no measure of whether it should.
		return probe, unanswered
	default:
		return f.uncompared(probe)
	}
}

// uncompared is for a probe that no scheduler places. Where other pods are why, they hide what the revision
// would do, so a canary that ignores them is asked.
func (f facts) uncompared(probe v1alpha1.Probe) (v1alpha1.Probe, Verdict) {
	if probe.Crowded && !f.canary().IgnoresOtherPods {
		return probe, divert(crowdedOut)
	}
	return moved(probe, v1alpha1.ProbeUnplaceable)
}

// served says whether some scheduler may be serving a profile. It does not ask the lease, which is unheld
// for a moment between two leaders.
func (f facts) served(profile string) bool {
	return profile == corev1.DefaultSchedulerName || slices.Contains(f.Status.Profiles, profile) ||
		(f.promotion() != nil && slices.Contains(f.promotion().Profiles, profile))
}

// comparisonSilent passes when it is time to give up on the serving scheduler's answer.
func (f facts) comparisonSilent(r reply) Verdict {
	switch {
	case f.Election.Held():
		return f.untilLeaderIdle(r, placing, pass())
	case Deployed(f.Status) == "":
		return f.untilIdle(aloneAfter, placing, pass(), r.at)
	case f.Election.abandonedFor > 0:
		return f.untilIdle(readyLimit, placing, pass(), r.at, f.Election.expires)
	default:
		return f.untilIdle(readyLimit, placing, pass(), r.at) // Our own pods may only be restarting.
	}
}

// waitedForExtender says whether a canary seems to have sat out an extender's timeout before it bound a probe.
// kube-scheduler does that for each pod in turn, and tells of it only in its log, if at all.
func (f facts) waitedForExtender(r reply, canary *corev1.Pod) (timeout time.Duration, waited bool) {
	if canary == nil || !podinfo.Ready(canary) {
		return 0, false
	}
	start := slices.MaxFunc([]time.Time{r.offered, PodCondition(canary, corev1.PodReady).LastTransitionTime.Time}, time.Time.Compare)
	took := r.at.Sub(start)
	if took < max(slowAfter, time.Duration(2*len(f.canary().Profiles))*slowPerProbe) {
		return 0, false
	}
	timeout = f.Requested.QuietTimeout()
	return timeout, timeout > 0 && took >= timeout.Truncate(time.Second)
}
