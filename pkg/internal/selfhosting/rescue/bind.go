package rescue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// maxTries bounds the requests for one pod in a large, full cluster. The next call tries other nodes.
const maxTries = 50

// silentAfter is two of a kubelet's renewals.
const silentAfter = 20 * time.Second

// ErrNoNode means that no node fits the pod.
var ErrNoNode = errors.New("no ready node suits its selector and tolerations and has room for it")

// Bind binds a pod to one of the nodes and returns that node's name.
// Room is read from the API server node by node, so that nobody needs a cache of all pods.
func Bind(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, nodes []*corev1.Node) (string, error) {
	if len(candidates(pod, nodes, nil)) == 0 {
		return "", ErrNoNode
	}
	// A cache would not yet show the sibling that was bound a moment ago.
	neighbours, err := client.CoreV1().Pods(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", fmt.Errorf("listing the pods of namespace %s: %w", pod.Namespace, err)
	}
	nodes = slices.Clone(nodes)
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	node, err := choose(candidates(pod, nodes, neighbours.Items), kubeletMakesRoom(pod, neighbours.Items),
		func(node *corev1.Node) (bool, error) { return hasRoomNow(ctx, client, node, pod) },
		func(node *corev1.Node) bool { return silent(ctx, client, node) })
	if err != nil {
		return "", err
	}
	return bindTo(ctx, client, pod, node.Name)
}

// choose prefers a live node with room, and then, if the pod may crowd one, any live node. A silent node may never start it.
func choose(suited []*corev1.Node, mayCrowd bool, hasRoom func(*corev1.Node) (bool, error), silent func(*corev1.Node) bool) (*corev1.Node, error) {
	var doubtful []*corev1.Node
	for _, node := range suited {
		switch fits, err := hasRoom(node); {
		case err != nil:
			return nil, err
		case fits && silent(node):
			doubtful = append(doubtful, node)
		case fits:
			return node, nil
		}
	}
	if mayCrowd {
		if i := slices.IndexFunc(suited, func(node *corev1.Node) bool { return !silent(node) }); i >= 0 {
			return suited[i], nil
		}
		doubtful = append(doubtful, suited...)
	}
	if len(doubtful) == 0 {
		return nil, ErrNoNode
	}
	return doubtful[0], nil
}

func hasRoomNow(ctx context.Context, client kubernetes.Interface, node *corev1.Node, pod *corev1.Pod) (bool, error) {
	residents, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String(),
	})
	if err != nil {
		return false, fmt.Errorf("listing the pods of node %s: %w", node.Name, err)
	}
	return hasRoom(node, pod, residents.Items), nil
}

// silent says whether a node's kubelet has stopped renewing its lease. A lost node stays Ready for a minute or so.
// This compares two clocks, and not every caller may read the lease, so it only puts a node last.
func silent(ctx context.Context, client kubernetes.Interface, node *corev1.Node) bool {
	lease, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node.Name, metav1.GetOptions{})
	return err == nil && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > silentAfter
}

func bindTo(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, node string) (string, error) {
	err := client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("binding to node %s: %w", node, err)
	}
	return node, nil
}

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
