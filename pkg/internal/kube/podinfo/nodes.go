package podinfo

import (
	"cmp"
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

// RequiredNodeAffinity is nil if a pod has none.
func RequiredNodeAffinity(pod *corev1.Pod) *corev1.NodeSelector {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// Pin lets a pod go to one node at most. A scheduler then counts only that node's domains, so minDomains is dropped.
func Pin(pod *corev1.Pod, node string) {
	affinity := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := cmp.Or(RequiredNodeAffinity(pod), &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}})
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}})
	}
	affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, pod.Spec.Affinity = required, affinity
	for i := range pod.Spec.TopologySpreadConstraints {
		pod.Spec.TopologySpreadConstraints[i].MinDomains = nil
	}
}
