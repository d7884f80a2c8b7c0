package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// starts judges a bound pod that is not ready: whether it still may become so.
func (f facts) starts(pod *corev1.Pod) Verdict {
	status, starting := containerStatus(pod), finding{reason: canaryStarting}
	if waiting := status.State.Waiting; waiting != nil {
		found := finding{subject: waiting.Reason, words: waiting.Message}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "RegistryUnavailable", "ImageInspectError", "SignatureValidationFailed":
			found.reason = imageUnpullable
			return retry(found)
		case "InvalidImageName":
			found.reason = imageUnpullable
			return fail(found)
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			found.reason = containerUnstartable
			return retry(found)
		}
	}
	running := status.State.Running
	if running == nil {
		return pendingOn(podChanges, starting)
	}
	// An API server that has just started forbids everything for a moment, so the log counts only after an outage is over.
	if readLogAt := f.deadline(logAfter, running.StartedAt.Time); !f.reached(readLogAt) {
		return pendingUntil(readLogAt, starting)
	}
	if line := wording.LastLine(f.logOf(pod), missingAccess); line != "" {
		return retry(finding{reason: accessMissing, words: line})
	}
	late := finding{reason: neverReady, limit: readyLimit, words: wording.LastWords(f.logOf(pod))}
	if r := f.rejection(); r != nil && r.Revision == names.RevisionOf(pod) {
		late.limit = slowReadyLimit
	}
	deadline := f.deadline(late.limit, running.StartedAt.Time, podCondition(pod, corev1.PodReady).LastTransitionTime.Time)
	return f.again(starting).and(f.until(deadline, starting, retry(late)))
}

func (f facts) logOf(pod *corev1.Pod) string { return harmless.ReplaceAllString(f.Logs[pod.Name], "") }

// crashed judges a pod that has exited.
func (f facts) crashed(pod *corev1.Pod) Verdict {
	exit := lastExit(pod)
	if exit.Reason == "OOMKilled" {
		// It had no last words, and an earlier error in its log is not the cause.
		if limit := f.imposedMemoryLimit(pod); limit != "" {
			return retry(finding{reason: outOfImposedMemory, exitCode: exit.ExitCode, subject: limit})
		}
		return fail(finding{reason: outOfMemory, exitCode: exit.ExitCode})
	}
	found := finding{reason: exited, exitCode: exit.ExitCode, subject: exit.Reason, words: wording.LastWords(harmless.ReplaceAllString(exit.Message, "") + "\n" + f.logOf(pod))}
	if outsideCause.MatchString(found.words) {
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
