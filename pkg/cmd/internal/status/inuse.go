package status

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// nodesInUse is a sentence to stand beside a forecast. It is empty for a user who may not list the pods and nodes, and in a
// cluster that is too large to list in a moment.
func nodesInUse(ctx context.Context, kube kubernetes.Interface) string {
	ctx, cancel := context.WithTimeout(ctx, connect.FirstAnswerLimit)
	defer cancel()
	nodes, err := kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return ""
	}
	used := sets.New[string]()
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, options)
	})
	if err := pods.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		if pod := object.(*corev1.Pod); cluster.UsesNode(pod) {
			used.Insert(pod.Spec.NodeName)
		}
		return nil
	}); err != nil {
		return ""
	}
	return fmt.Sprintf("%s of %s are in use now.", wording.Number(used.Len()), wording.Count(len(nodes.Items), "node"))
}
