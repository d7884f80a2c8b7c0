package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// starts judges a bound pod that is not ready: whether it still may become so.
func (f facts) starts(pod *corev1.Pod) Verdict {
	status, starting := ContainerStatus(pod), Finding{Reason: CanaryStarting}
	if waiting := status.State.Waiting; waiting != nil {
		found := Finding{Subject: waiting.Reason, Words: waiting.Message}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "RegistryUnavailable", "ImageInspectError", "SignatureValidationFailed":
			found.Reason = ImageUnpullable
			return retry(found)
		case "InvalidImageName":
			found.Reason = ImageUnpullable
			return fail(found)
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			found.Reason = ContainerUnstartable
			return retry(found)
		}
	}
	running := status.State.Running
	if running == nil {
		return pendingOn(podChanges, starting)
	}
	// An API server that has just started forbids everything for a moment, so the log counts only after an outage is over.
	if readLogAt := f.Deadline(logAfter, running.StartedAt.Time); !f.Reached(readLogAt) {
		return pendingUntil(readLogAt, starting)
	}
	if line := wording.LastLine(f.logOf(pod), missingAccess); line != "" {
		return retry(Finding{Reason: AccessMissing, Words: line})
	}
	late := Finding{Reason: NeverReady, Limit: readyLimit, Words: wording.LastWords(f.logOf(pod))}
	if r := f.Rejection(); r != nil && r.Revision == names.RevisionOf(pod) {
		late.Limit = slowReadyLimit
	}
	deadline := f.Deadline(late.Limit, running.StartedAt.Time, PodCondition(pod, corev1.PodReady).LastTransitionTime.Time)
	return f.again(starting).and(f.until(deadline, starting, retry(late)))
}

func (f facts) logOf(pod *corev1.Pod) string { return harmless.ReplaceAllString(f.Logs[pod.Name], "") }

// crashed judges a pod that has exited.
func (f facts) crashed(pod *corev1.Pod) Verdict {
	exit := LastExit(pod)
	if exit.Reason == "OOMKilled" {
		// It had no last words, and an earlier error in its log is not the cause.
		if limit := f.imposedMemoryLimit(pod); limit != "" {
			return retry(Finding{Reason: OutOfImposedMemory, ExitCode: exit.ExitCode, Subject: limit})
		}
		return fail(Finding{Reason: OutOfMemory, ExitCode: exit.ExitCode})
	}
	found := Finding{Reason: Exited, ExitCode: exit.ExitCode, Subject: exit.Reason, Words: wording.LastWords(harmless.ReplaceAllString(exit.Message, "") + "\n" + f.logOf(pod))}
	if outsideCause.MatchString(found.Words) {
		return retry(found)
	}
	return fail(found)
}

// killed says whether somebody ended a container with SIGKILL or SIGTERM.
func killed(exit *corev1.ContainerStateTerminated) bool {
	return exit.Reason != "OOMKilled" && (exit.ExitCode == 137 || exit.ExitCode == 143)
}

// imposedMemoryLimit is a pod's memory limit if admission chose it, and otherwise empty.
func (f facts) imposedMemoryLimit(pod *corev1.Pod) string {
	revision := f.Revisions[names.RevisionOf(pod)]
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == names.ContainerName })
	if revision == nil || i < 0 {
		return ""
	}
	if limit := pod.Spec.Containers[i].Resources.Limits.Memory(); !limit.IsZero() && !limit.Equal(*revision.Container().Resources.Limits.Memory()) {
		return limit.String()
	}
	return ""
}
