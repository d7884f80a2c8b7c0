package rollout

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

const maxEvictions = 3

func (f facts) canaryName() string { return names.CanaryName(f.Config.Name, f.canary().ID) }

// canaryStarts passes while the canary is ready.
func canaryStarts(f facts) Verdict {
	switch pod := f.pod(f.canaryName()); {
	case f.inCanaryGap():
		return pendingUntil(f.canary().StepStartedAt.Add(canaryGap), finding{reason: canaryStarting})
	case pod == nil:
		return f.canaryAbsent().needing(needs{canary: true})
	case evicted(pod) || f.onLostNode(pod) || f.misplaced(pod):
		// Losing its node says nothing of the revision, but nodes may refuse it for a long time.
		if f.canary().Evictions+1 < maxEvictions {
			return divert(canaryLost)
		}
		words := cmp.Or(pod.Status.Message, podCondition(pod, corev1.DisruptionTarget).Message)
		return retry(finding{reason: canaryKeptLosingNodes, subject: pod.Spec.NodeName, words: words})
	default:
		return f.canaryPresent(pod).needing(needs{canary: true})
	}
}

// inCanaryGap keeps a burst of edits from starting as many canaries.
func (f facts) inCanaryGap() bool {
	return f.pod(f.canaryName()) == nil && !f.reached(f.canary().StepStartedAt.Add(canaryGap)) &&
		slices.ContainsFunc(f.Pods, func(pod *corev1.Pod) bool { return names.RoleOf(pod) == names.RoleCanary && !podinfo.Finished(pod) })
}

func (f facts) canaryAbsent() Verdict {
	switch err := f.Refusals["Pod/"+f.canaryName()]; {
	case err == nil:
		return pendingOn(podChanges, finding{reason: canaryStarting})
	case apierrors.IsInvalid(err) && !policyDenial.MatchString(err.Error()):
		// The API server validates a pod after admission has changed it, so this may be a LimitRange's doing.
		return retry(finding{reason: canaryInvalid, words: err.Error()})
	default:
		return pendingOn(refusalChanges, finding{reason: canaryRefused, words: err.Error()})
	}
}

func (f facts) canaryPresent(pod *corev1.Pod) Verdict {
	starting, scheduled := finding{reason: canaryStarting}, podCondition(pod, corev1.PodScheduled)
	switch container, fileRefused := containerStatus(pod), f.Refusals["ConfigMap/"+pod.Name]; {
	case fileRefused != nil:
		return pendingOn(refusalChanges, finding{reason: canaryRefused, words: fileRefused.Error()})
	case pod.Spec.NodeName == "" && scheduled.Message != "":
		return pendingOn(podChanges, finding{reason: canaryUnplaced, words: scheduled.Message})
	case pod.Spec.NodeName == "":
		// Saying so for the moment before it is bound would only cost a write.
		return f.until(f.deadline(logAfter, pod.CreationTimestamp.Time), starting, pendingOn(podChanges, finding{reason: canaryUnplaced}))
	case pod.DeletionTimestamp != nil:
		return pendingOn(podChanges, starting)
	case lastExit(pod) != nil:
		verdict := f.crashed(pod)
		if killed(lastExit(pod)) {
			return retry(verdict.finding)
		}
		return verdict
	case container.Ready:
		return pass()
	case container.State.Running == nil:
		late := retry(finding{reason: containerLate, subject: pod.Spec.NodeName, limit: stepLimit})
		return f.starts(pod).and(f.until(f.deadline(stepLimit, pod.CreationTimestamp.Time, scheduled.LastTransitionTime.Time), starting, late))
	default:
		return f.starts(pod)
	}
}

// unlessReturning lets a revision that has been good before go without a canary, where the cluster allows none.
// What it is to replace may be the very cause.
func unlessReturning(proves gate) gate {
	return func(f facts) Verdict {
		verdict := proves(f)
		if !verdict.reason.clustersDoing() || f.goodOutcome(f.Requested.ID) == nil {
			return verdict
		}
		limit := excuseAfter
		if verdict.reason == canaryUnplaced {
			limit = silenceLimit // Preemption takes that long.
		}
		deadline := f.deadline(limit, f.canary().StepStartedAt.Time)
		if verdict.Outcome == Pending && !f.reached(deadline) {
			return verdict.and(pendingUntil(deadline, verdict.finding))
		}
		return doubt(finding{reason: canarySkipped}).and(doubt(verdict.finding))
	}
}
