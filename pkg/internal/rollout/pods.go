package rollout

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

func (f facts) pod(name string) *corev1.Pod {
	return find(f.Pods, func(pod *corev1.Pod) bool { return pod.Name == name })
}

// MayRun says whether a pod's process may still run. A pod on a lost node stays terminating for ever.
func MayRun(pod *corev1.Pod, now time.Time) bool {
	return !podinfo.Finished(pod) && (pod.DeletionTimestamp == nil || now.Before(pod.DeletionTimestamp.Add(lostAfter)))
}

// present is MayRun for a pod that may be nil.
func (f facts) present(pod *corev1.Pod) bool { return pod != nil && MayRun(pod, f.now) }

// Schedulers returns the Deployment's pods that are not on their way out, of one revision or, for "", of all.
func (f facts) Schedulers(revision string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, pod := range f.Pods {
		if names.RoleOf(pod) == names.RoleScheduler && pod.DeletionTimestamp == nil && !podinfo.Finished(pod) &&
			(revision == "" || names.RevisionOf(pod) == revision) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// WantedSchedulers leaves out the pods that a rollback has failed to replace.
func (f facts) WantedSchedulers() []*corev1.Pod {
	if f.promotion() != nil {
		return f.Schedulers("")
	}
	return f.Schedulers(f.Status.CurrentRevision)
}

func (f facts) ready(pod *corev1.Pod) bool { return podinfo.Ready(pod) && !f.onLostNode(pod) }

func (f facts) CountReady(pods []*corev1.Pod) (n int32) {
	for _, pod := range pods {
		if f.ready(pod) {
			n++
		}
	}
	return n
}

// PodCondition returns one of a pod's conditions, or the zero value.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	return find(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
}

// ContainerStatus is that of the scheduler, even if admission has added sidecars.
func ContainerStatus(pod *corev1.Pod) corev1.ContainerStatus {
	return find(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.Name == names.ContainerName })
}

// LastExit returns how the scheduler's container last ended, or nil.
func LastExit(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	status := ContainerStatus(pod)
	return cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
}

// runsRevision is false for a probe or a rehearsal.
func runsRevision(pod *corev1.Pod) bool {
	return names.RoleOf(pod) == names.RoleScheduler || names.RoleOf(pod) == names.RoleCanary
}

func everStarted(pod *corev1.Pod) bool {
	exit := LastExit(pod)
	return ContainerStatus(pod).State.Running != nil || exit != nil && !exit.StartedAt.IsZero()
}

// crashes counts a pod's exits, unless the last came before since or was none of the revision's doing.
func crashes(pod *corev1.Pod, since time.Time) int32 {
	exit := LastExit(pod)
	if exit == nil || exit.FinishedAt.Time.Before(since) {
		return 0
	}
	// A scheduler exits on purpose when the API server is away for long.
	if rebooted(exit) || strings.Contains(strings.ToLower(exit.Message), "leaderelection lost") {
		return 0
	}
	if !exit.StartedAt.IsZero() && exit.StartedAt.Time.Before(since) {
		return 1 // Its earlier exits came before since.
	}
	status := ContainerStatus(pod)
	if status.State.Running != nil {
		return status.RestartCount
	}
	return status.RestartCount + 1
}

// rebooted says whether a container ended unseen, as when its node loses power.
func rebooted(exit *corev1.ContainerStateTerminated) bool {
	return exit != nil && strings.HasSuffix(exit.Reason, "Unknown")
}

// evicted says whether a pod was ended by its node or by another pod's needs.
func evicted(pod *corev1.Pod) bool {
	return PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue || rebooted(LastExit(pod)) ||
		(pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "")
}

// NeedsLog says whether a pod's log may hold the cause of its trouble. The termination message of a crash
// does too, but a long stack trace pushes the cause out of it.
func NeedsLog(pod *corev1.Pod, now time.Time) bool {
	status := ContainerStatus(pod)
	if pod.DeletionTimestamp != nil || !runsRevision(pod) || status.Ready {
		return false
	}
	if running := status.State.Running; running != nil {
		return now.Sub(running.StartedAt.Time) >= logAfter
	}
	exit := LastExit(pod)
	return exit != nil && !wording.HasError(exit.Message)
}
