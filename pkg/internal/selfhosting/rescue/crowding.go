package rescue

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// OtherNodes returns some nodes besides a pod's own to which a scheduler could send it, if they have room.
func OtherNodes(pod *corev1.Pod, nodes []*corev1.Node) []*corev1.Node {
	welcomes := podinfo.Admits(&pod.Spec, func(*corev1.Taint) bool { return false })
	others := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		return node.Name == pod.Spec.NodeName || node.Spec.Unschedulable || !ready(node) || !welcomes(node) || !hasRoom(node, pod, nil)
	})
	return others[:min(len(others), maxTries)]
}

// AnyHasRoom says whether one of the nodes is alive, and has room for a pod now.
func AnyHasRoom(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, nodes []*corev1.Node) (bool, error) {
	for _, node := range nodes {
		if fits, err := hasRoomNow(ctx, client, node, pod); err != nil || fits && !silent(ctx, client, node) {
			return err == nil, err
		}
	}
	return false, nil
}
