package sandbox

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubelet"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// Node describes a node: its labels, taints and allocatable resources.
type Node = kubelet.Node

// Workers describes the nodes worker-1 to worker-N.
func Workers(n int) []Node {
	nodes := make([]Node, n)
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprint("worker-", i+1), Labels: map[string]string{}}
	}
	return nodes
}

// ControlPlane describes the nodes control-plane-1 to control-plane-N, labelled and tainted as kubeadm does.
func ControlPlane(n int) []Node {
	nodes := make([]Node, n)
	for i := range nodes {
		nodes[i] = Node{
			Name:   fmt.Sprint("control-plane-", i+1),
			Labels: map[string]string{controlPlaneRole: ""},
			Taints: []corev1.Taint{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}},
		}
	}
	return nodes
}

// AddNodes adds ready nodes.
func (c *Cluster) AddNodes(ctx context.Context, nodes ...Node) error {
	errs := make([]error, len(nodes))
	workqueue.ParallelizeUntil(ctx, 8, len(nodes), func(i int) { errs[i] = c.Kubelet.AddNode(ctx, nodes[i]) })
	return errors.Join(append(errs, ctx.Err())...)
}

// CreateNamespace creates a namespace and waits until pods can be created in it.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	return c.awaitNamespace(ctx, name)
}

func (c *Cluster) awaitNamespace(ctx context.Context, name string) error {
	return c.awaitComponent(ctx, controllerManager, func(ctx context.Context) error {
		_, err := c.Kube.CoreV1().ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Pod returns an ordinary pod of the default namespace, for the default scheduler, with the given requests.
func Pod(name, cpu, memory string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:  "app",
			Image: "example.com/app",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse(cpu),
				corev1.ResourceMemory: resource.MustParse(memory),
			}},
		}}},
	}
}

// AwaitBound waits until a pod is bound, and returns its node.
func (c *Cluster) AwaitBound(ctx context.Context, namespace, name string) (node string, err error) {
	err = Poll(ctx, func(ctx context.Context) error {
		pod, err := c.Kube.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if node = pod.Spec.NodeName; node == "" {
			return fmt.Errorf("pod %s/%s is not bound: %+v", namespace, name, pod.Status.Conditions)
		}
		return nil
	})
	return node, err
}
