package predicate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"
)

// NodePredicate passes a node's creation once the node has addresses, its deletion, and the updates that change
// something chosen. A heartbeat never passes, and neither does an object that is not a node.
type NodePredicate struct {
	// Addresses chooses status.addresses.
	Addresses bool
	// Labels chooses metadata.labels.
	Labels bool
	// Taints chooses spec.taints and spec.unschedulable.
	Taints bool
	// Readiness chooses the status of the Ready condition.
	Readiness bool
	// Allocatable chooses status.allocatable.
	Allocatable bool
}

// Create implements [Predicate].
func (NodePredicate) Create(obj metav1.Object) bool {
	node, ok := obj.(*corev1.Node)
	return ok && len(node.Status.Addresses) > 0
}

// Update implements [Predicate]. The update that brings a node's first address stands in for the create that was
// held back, so it passes whatever is chosen.
func (p NodePredicate) Update(oldObj, newObj metav1.Object) bool {
	old, oldOK := oldObj.(*corev1.Node)
	updated, updatedOK := newObj.(*corev1.Node)
	if !oldOK || !updatedOK {
		return false
	}
	return !p.Create(old) && p.Create(updated) ||
		p.Addresses && !slices.Equal(old.Status.Addresses, updated.Status.Addresses) ||
		p.Labels && !maps.Equal(old.Labels, updated.Labels) ||
		p.Taints && !sameTaints(old.Spec, updated.Spec) ||
		p.Readiness && readiness(old) != readiness(updated) ||
		p.Allocatable && !maps.EqualFunc(old.Status.Allocatable, updated.Status.Allocatable, resource.Quantity.Equal)
}

// Delete implements [Predicate].
func (NodePredicate) Delete(obj metav1.Object) bool {
	_, ok := obj.(*corev1.Node)
	return ok
}

func sameTaints(a, b corev1.NodeSpec) bool {
	return a.Unschedulable == b.Unschedulable && slices.EqualFunc(a.Taints, b.Taints, func(x, y corev1.Taint) bool {
		return x.MatchTaint(&y) && x.Value == y.Value
	})
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready != nil {
		return ready.Status
	}
	return corev1.ConditionUnknown
}
