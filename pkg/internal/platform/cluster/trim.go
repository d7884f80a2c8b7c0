package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"
)

// trim drops what no controller reads before an object is cached.
func trim(object any) (any, error) {
	switch object := object.(type) {
	case *corev1.Node:
		TrimNode(object)
	case metav1.Object:
		object.SetManagedFields(nil)
	}
	return object, nil
}

// TrimNode leaves of a node what the cache keeps. Most of it goes, such as its list of images.
func TrimNode(node *corev1.Node) {
	node.ManagedFields, node.Annotations = nil, nil
	node.Spec = corev1.NodeSpec{Taints: node.Spec.Taints, Unschedulable: node.Spec.Unschedulable}
	status := corev1.NodeStatus{Allocatable: node.Status.Allocatable, Addresses: node.Status.Addresses}
	if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready != nil {
		status.Conditions = []corev1.NodeCondition{{Type: ready.Type, Status: ready.Status, LastTransitionTime: ready.LastTransitionTime}}
	}
	node.Status = status
}
