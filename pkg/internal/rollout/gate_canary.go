package rollout

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// MaxEvictions is how often a canary may lose its node.
const MaxEvictions = 3

func (f facts) canaryName() string { return names.CanaryName(f.Config.Name, f.canary().ID) }

// canaryStarts passes while the canary is ready.
func canaryStarts(f facts) Verdict {
	switch pod := f.pod(f.canaryName()); {
	case f.inCanaryGap():
		return pendingUntil(f.canary().StepStartedAt.Add(canaryGap), Finding{Reason: CanaryStarting})
	case pod == nil:
		return f.canaryAbsent().needing(needs{canary: true})
	case evicted(pod) || f.onLostNode(pod) || f.misplaced(pod):
		// Losing its node says nothing of the revision, but nodes may refuse it for a long time.
		if f.canary().Evictions+1 < MaxEvictions {
			return divert(canaryLost)
		}
		words := cmp.Or(pod.Status.Message, PodCondition(pod, corev1.DisruptionTarget).Message)
		return retry(Finding{Reason: CanaryKeptLosingNodes, Subject: pod.Spec.NodeName, Words: words})
	default:
		return f.canaryPresent(pod).needing(needs{canary: true})
	}
}

// inCanaryGap keeps a burst of edits from starting as many canaries.
func (f facts) inCanaryGap() bool {
	return f.pod(f.canaryName()) == nil && !f.Reached(f.canary().StepStartedAt.Add(canaryGap)) &&
		slices.ContainsFunc(f.Pods, func(pod *corev1.Pod) bool { return names.RoleOf(pod) == names.RoleCanary && !podinfo.Finished(pod) })
}

func (f facts) canaryAbsent() Verdict {
	switch err := f.Refusals["Pod/"+f.canaryName()]; {
	case err == nil:
		return pendingOn(podChanges, Finding{Reason: CanaryStarting})
	case apierrors.IsInvalid(err) && !policyDenial.MatchString(err.Error()):
		// The API server validates a pod after admission has changed it, so this may be a LimitRange's doing.
		return retry(Finding{Reason: CanaryInvalid, Words: err.Error()})
	default:
		return pendingOn(refusalChanges, Finding{Reason: CanaryRefused, Words: err.Error()})
	}
}

func (f facts) canaryPresent(pod *corev1.Pod) Verdict {
	starting, scheduled := Finding{Reason: CanaryStarting}, PodCondition(pod, corev1.PodScheduled)
	switch container, fileRefused := ContainerStatus(pod), f.Refusals["ConfigMap/"+pod.Name]; {
	case fileRefused != nil:
		return pendingOn(refusalChanges, Finding{Reason: CanaryRefused, Words: fileRefused.Error()})
	case pod.Spec.NodeName == "" && scheduled.Message != "":
		return pendingOn(podChanges, Finding{Reason: CanaryUnplaced, Words: scheduled.Message})
	case pod.Spec.NodeName == "":
		// Saying so for the moment before it is bound would only cost a write.
		return f.until(f.Deadline(logAfter, pod.CreationTimestamp.Time), starting, pendingOn(podChanges, Finding{Reason: CanaryUnplaced}))
	case pod.DeletionTimestamp != nil:
		return pendingOn(podChanges, starting)
	case LastExit(pod) != nil:
		verdict := f.crashed(pod)
		if killed(LastExit(pod)) {
			return retry(verdict.Finding)
		}
		return verdict
	case container.Ready:
		return pass()
	case container.State.Running == nil:
		late := retry(Finding{Reason: ContainerLate, Subject: pod.Spec.NodeName, Limit: stepLimit})
		return f.starts(pod).and(f.until(f.Deadline(stepLimit, pod.CreationTimestamp.Time, scheduled.LastTransitionTime.Time), starting, late))
	default:
		return f.starts(pod)
	}
}

// unlessReturning lets a revision that has been good before go without a canary, where the cluster allows none.
// What it is to replace may be the very cause.
func unlessReturning(proves gate) gate {
	return func(f facts) Verdict {
		verdict := proves(f)
		if !verdict.Reason.clustersDoing() || f.GoodOutcome(f.Requested.ID) == nil {
			return verdict
		}
		limit := excuseAfter
		if verdict.Reason == CanaryUnplaced {
			limit = silenceLimit // Preemption takes that long.
		}
		deadline := f.Deadline(limit, f.canary().StepStartedAt.Time)
		if verdict.Outcome == Pending && !f.Reached(deadline) {
			return verdict.and(pendingUntil(deadline, verdict.Finding))
		}
		return doubt(Finding{Reason: CanarySkipped}).and(doubt(verdict.Finding))
	}
}
