package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// tolerateAsDaemon adds the tolerations that the DaemonSet controller gives every pod.
func tolerateAsDaemon(pod *corev1.Pod) {
	effects := map[corev1.TaintEffect][]string{
		corev1.TaintEffectNoExecute:  {corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable},
		corev1.TaintEffectNoSchedule: {corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable},
	}
	if pod.Spec.HostNetwork {
		effects[corev1.TaintEffectNoSchedule] = append(effects[corev1.TaintEffectNoSchedule], corev1.TaintNodeNetworkUnavailable)
	}
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule} {
		for _, key := range effects[effect] {
			toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			pod.Spec.Tolerations = append(slices.DeleteFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&toleration) }), toleration)
		}
	}
}

// targetOf returns the node for which a DaemonSet has made a pod, or nothing.
func targetOf(pod *corev1.Pod) string {
	if required := podinfo.RequiredNodeAffinity(pod); required != nil && len(required.NodeSelectorTerms) == 1 {
		for _, field := range required.NodeSelectorTerms[0].MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// wantsNode says whether a DaemonSet makes such a pod for a node. One that runs behind a later NoSchedule taint stays,
// but would not be made again.
func wantsNode(pod *corev1.Pod, n *Node) bool {
	return n != nil && podinfo.Admits(&pod.Spec, func(taint *corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })(n.Node)
}
