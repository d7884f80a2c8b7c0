package rollout

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// unreadyCondition returns the Ready condition of a pod's node if that is not true.
func (f facts) unreadyCondition(pod *corev1.Pod) *corev1.NodeCondition {
	if node := f.Nodes[pod.Spec.NodeName]; node != nil {
		if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready != nil && ready.Status != corev1.ConditionTrue {
			return ready
		}
	}
	return nil
}

// onLostNode says whether a pod's node is not ready, so that the pod's status says nothing.
func (f facts) onLostNode(pod *corev1.Pod) bool { return f.unreadyCondition(pod) != nil }

// LostNode returns a node that is not ready and has one of the scheduler pods, or "".
func (f facts) LostNode() string {
	for _, pod := range f.Pods {
		if names.RoleOf(pod) == names.RoleScheduler && f.onLostNode(pod) {
			return pod.Spec.NodeName
		}
	}
	return ""
}

// misplaced says whether a scheduler or a canary was bound to a node that could never have run it.
func (f facts) misplaced(pod *corev1.Pod) bool {
	node := f.Nodes[pod.Spec.NodeName]
	switch unready := f.unreadyCondition(pod); {
	case !runsRevision(pod) || pod.DeletionTimestamp != nil || everStarted(pod):
		return false
	case pod.Status.Phase == corev1.PodFailed:
		return kubeletRefusal.MatchString(pod.Status.Reason)
	case unready != nil:
		return unready.LastTransitionTime.Add(recheck).Before(pod.CreationTimestamp.Time)
	default:
		// A kubelet runs a pod in spite of any other taint.
		return node != nil && !podinfo.Admits(&pod.Spec, func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectNoExecute })(node)
	}
}

// misplacement says why the operator must choose the nodes of the config's pods, or is nil. The default scheduler is
// trusted again once an edit has replaced a revision, since only it can preempt, and it works while the operator is down.
func (f facts) misplacement() *v1alpha1.Misplacement {
	known, serving := f.Status.Rollout.Misplacement, names.Hash(f.PrimaryRevision, f.Status.CurrentRevision)
	if known != nil && (known.Serving == serving || cmp.Or(f.canary(), f.promotion()) != nil) {
		return known
	}
	i := slices.IndexFunc(f.Pods, func(pod *corev1.Pod) bool { return f.misplaced(pod) && pod.Spec.SchedulerName != names.Binder })
	if i < 0 {
		return nil
	}
	return &v1alpha1.Misplacement{Node: f.Pods[i].Spec.NodeName, Serving: serving}
}
