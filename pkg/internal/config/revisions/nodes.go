package revisions

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

func place(pod *corev1.PodSpec, config *v1alpha1.KubeSchedulerOperatorConfig, hasControlPlane bool) {
	pod.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	maps.Copy(pod.NodeSelector, config.Spec.NodeSelector)

	// Required anti-affinity would deadlock a surge where there are as many replicas as nodes.
	pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight: 100,
			PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey:    corev1.LabelHostname,
				LabelSelector:  &metav1.LabelSelector{MatchLabels: names.Selector(config.Name, names.RoleScheduler)},
				MatchLabelKeys: []string{names.RevisionLabel},
			},
		}},
	}}

	controlPlane := &corev1.NodeSelector{}
	for _, key := range podinfo.ControlPlaneKeys {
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

// DefaultReplicas is 2, or 1 where only one node is eligible. Taints that follow a node's health do not
// count, so that a reboot changes nothing, and neither do those of node groups.
func (r *Revision) DefaultReplicas(nodes []*corev1.Node) int32 {
	pod := r.Template.Spec
	pod.Tolerations = r.Tolerations()
	admits := podinfo.Admits(&pod, func(taint *corev1.Taint) bool {
		return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || podinfo.IsGroupTaint(taint)
	})
	if first := slices.IndexFunc(nodes, admits); first >= 0 && !slices.ContainsFunc(nodes[first+1:], admits) {
		return 1
	}
	return 2
}
