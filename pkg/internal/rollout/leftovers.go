package rollout

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// orphanedSets returns the ReplicaSets of a Deployment that is gone. The garbage collector can miss that around an
// outage, and their pods would then lead with an old revision for ever. While a Deployment is wanted they serve
// until it is restored, and a new one may belong to a successor that the cache does not show yet.
func (f facts) orphanedSets(deploymentWanted bool) (found []*appsv1.ReplicaSet) {
	for _, set := range f.ReplicaSets {
		owner := metav1.GetControllerOfNoCopy(set)
		switch live := f.Deployment; {
		case f.ForeignDeployment || owner == nil || owner.Name != names.Name(f.Config.Name) || set.DeletionTimestamp != nil:
		case live == nil && !deploymentWanted,
			live != nil && owner.UID != live.UID && f.Reached(f.Deadline(orphanAfter, set.CreationTimestamp.Time)):
			found = append(found, set)
		}
	}
	return found
}

// orphanedPods returns the schedulers of a ReplicaSet that is gone, which the garbage collector can miss likewise.
// The cache of ReplicaSets may only be behind, so while a Deployment is wanted they stay until another pod is ready.
func (f facts) orphanedPods(deploymentWanted bool) (found []*corev1.Pod) {
	var owned []*corev1.Pod
	for _, pod := range f.Schedulers("") {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || slices.ContainsFunc(f.ReplicaSets, func(set *appsv1.ReplicaSet) bool { return set.UID == owner.UID }) {
			owned = append(owned, pod)
		} else if f.Reached(f.Deadline(orphanAfter, pod.CreationTimestamp.Time)) {
			found = append(found, pod)
		}
	}
	if f.ForeignDeployment || deploymentWanted && f.CountReady(owned) == 0 {
		return nil
	}
	return found
}

// lockedOutPods returns the pods whose tokens were issued for an earlier ServiceAccount. The API server
// refuses those, and the kubelet renews a token only when it is nearly an hour old. Creation times are
// truncated, so a pod of the same second counts as older, and is replaced once that second is over.
func (f facts) lockedOutPods() (found []*corev1.Pod) {
	if f.AccountCreatedAt.IsZero() {
		return nil
	}
	for _, pod := range f.Schedulers("") {
		if !pod.CreationTimestamp.After(f.AccountCreatedAt) && f.Reached(f.AccountCreatedAt.Add(time.Second)) {
			found = append(found, pod)
		}
	}
	return found
}

// lostCanaries returns those whose node does not confirm that they have stopped. Each would hold up its config's
// deletion, and none needs the wait: should it still run, it can touch no real pod.
func (f facts) lostCanaries() (found []*corev1.Pod) {
	for _, pod := range f.Pods {
		if names.RoleOf(pod) == names.RoleCanary && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 && !f.present(pod) {
			found = append(found, pod)
		}
	}
	return found
}

// podsOnWrongNodes returns the schedulers that their nodes will not run, so that the ReplicaSet makes others. A
// misplaced one is evidence until that is stored. One on a lost node may still work, so it needs a ready successor.
func (f facts) podsOnWrongNodes() (found []*corev1.Pod) {
	replaceable := f.promotion() != nil && f.CountReady(f.Schedulers("")) > 0
	for _, pod := range f.Pods {
		if names.RoleOf(pod) == names.RoleScheduler && pod.DeletionTimestamp == nil &&
			(f.misplaced(pod) && f.Config.Status.Rollout.Misplacement != nil || f.onLostNode(pod) && replaceable) {
			found = append(found, pod)
		}
	}
	return found
}

// sortLeases returns the canaries' leases that are in use, and the leases that no pod uses. One is never deleted
// under a running scheduler, which would create it again.
func (f facts) sortLeases(canary *operand.Canary, keepMain bool) (inUse []string, stale []*coordinationv1.Lease) {
	if canary != nil {
		inUse = []string{names.CanaryLeaseName(f.Config.Name, canary.Attempt)}
	}
	for _, lease := range f.OwnLeases {
		_, attempt, _ := names.ParseLeaseName(lease.Name)
		switch {
		case attempt == "" && keepMain, slices.Contains(inUse, lease.Name):
		case attempt != "" && f.present(f.pod(names.CanaryName(f.Config.Name, attempt))):
			inUse = append(inUse, lease.Name)
		default:
			stale = append(stale, lease)
		}
	}
	return inUse, stale
}

// leftoverTimes are when an answer of this file may change without an event.
func (f facts) leftoverTimes() []time.Time {
	times := []time.Time{f.AccountCreatedAt.Add(time.Second)}
	for _, set := range f.ReplicaSets {
		times = append(times, f.Deadline(orphanAfter, set.CreationTimestamp.Time))
	}
	for _, pod := range f.Pods {
		if pod.DeletionTimestamp != nil {
			times = append(times, pod.DeletionTimestamp.Add(lostAfter))
		} else if names.RoleOf(pod) == names.RoleScheduler && metav1.GetControllerOfNoCopy(pod) != nil {
			times = append(times, f.Deadline(orphanAfter, pod.CreationTimestamp.Time))
		}
	}
	return times
}
