package operand

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// controlPlaneKeys mark and taint control-plane nodes: the first on kind and kubeadm, the second on OpenShift.
var controlPlaneKeys = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}

// IsControlPlane says whether a node is marked as part of the control plane.
func IsControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc(controlPlaneKeys, func(key string) bool { return metav1.HasLabel(node.ObjectMeta, key) })
}

func place(pod *corev1.PodSpec, config *v1alpha1.KubeSchedulerOperatorConfig, hasControlPlane bool) {
	pod.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	maps.Copy(pod.NodeSelector, config.Spec.NodeSelector)

	// Required anti-affinity would deadlock a surge where there are as many replicas as nodes.
	pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight: 100,
			PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey:    corev1.LabelHostname,
				LabelSelector:  &metav1.LabelSelector{MatchLabels: selector(config.Name, RoleScheduler)},
				MatchLabelKeys: []string{RevisionLabel},
			},
		}},
	}}

	controlPlane := &corev1.NodeSelector{}
	for _, key := range controlPlaneKeys {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
		controlPlane.NodeSelectorTerms = append(controlPlane.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpExists}},
		})
	}
	pod.Tolerations = append(pod.Tolerations, config.Spec.Tolerations...)
	if hasControlPlane && len(config.Spec.NodeSelector) == 0 {
		pod.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: controlPlane}
	}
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

// DefaultReplicas is 2, or 1 where only one node is eligible. Taints that follow a node's health do not
// count, so that a reboot changes nothing, and neither do those of node groups.
func (r *Revision) DefaultReplicas(nodes []*corev1.Node) int32 {
	admits := Admits(&r.Template.Spec, func(taint *corev1.Taint) bool {
		return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || IsGroupTaint(taint)
	})
	if first := slices.IndexFunc(nodes, admits); first >= 0 && !slices.ContainsFunc(nodes[first+1:], admits) {
		return 1
	}
	return 2
}
