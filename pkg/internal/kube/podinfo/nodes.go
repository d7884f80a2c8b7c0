package podinfo

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// ControlPlaneKeys mark and taint control-plane nodes: the first on kind and kubeadm, the second on OpenShift.
var ControlPlaneKeys = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}

// IsControlPlane says whether a node is marked as part of the control plane.
func IsControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc(ControlPlaneKeys, func(key string) bool { return metav1.HasLabel(node.ObjectMeta, key) })
}

// Admits returns a test of whether a node suits a pod by its labels and by those taints that are not excused.
func Admits(pod *corev1.PodSpec, excused func(*corev1.Taint) bool) func(*corev1.Node) bool {
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *pod})
	repels := func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !excused(taint)
	}
	return func(node *corev1.Node) bool {
		if matches, err := required.Match(node); err != nil || !matches {
			return false
		}
		_, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, pod.Tolerations, repels, true)
		return !repelled
	}
}

// IsWaivable says whether a taint is a node group's NoSchedule, which our own pods ignore if they must.
func IsWaivable(taint *corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoSchedule && IsGroupTaint(taint)
}

// IsGroupTaint says whether a node group has set a taint.
func IsGroupTaint(taint *corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, assignmentsv1alpha1.GroupKeyPrefix) || strings.HasPrefix(taint.Key, assignmentsv1alpha1.PackLeftKeyPrefix)
}

// Readiness takes a node that has never reported for unknown since its creation.
func Readiness(node *corev1.Node) corev1.NodeCondition {
	if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready != nil {
		return *ready
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown, LastTransitionTime: node.CreationTimestamp}
}
