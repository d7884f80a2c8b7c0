package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Change is one write to a node.
type Change struct {
	// Node is the version that the change was worked out from. The write must fail on any other.
	Node *corev1.Node
	// Labels are the ones to set or, if nil, to remove.
	Labels map[string]*string
	// Taints is the whole new list.
	Taints []corev1.Taint
}

// result returns the node as the change leaves it.
func (c Change) result() *corev1.Node {
	node := c.Node.DeepCopy()
	node.Spec.Taints = c.Taints
	for key, value := range c.Labels {
		if value == nil {
			delete(node.Labels, key)
		} else {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, *value)
		}
	}
	return node
}

// mark is what a node should have under one key: no label if value is empty, and no taint if effect is.
type mark struct {
	key, value string
	effect     corev1.TaintEffect
}

func (m mark) is(taint corev1.Taint) bool {
	return taint.Key == m.key && taint.Value == m.value && taint.Effect == m.effect
}

func changeOf(node *corev1.Node, now time.Time, marks ...mark) (change Change, needed bool) {
	change = Change{Node: node, Labels: map[string]*string{}, Taints: slices.Clone(node.Spec.Taints)}
	for _, m := range marks {
		switch value, labelled := node.Labels[m.key]; {
		case m.value == "" && labelled:
			change.Labels[m.key] = nil
		case m.value != value:
			change.Labels[m.key] = new(m.value)
		}
		change.Taints = slices.DeleteFunc(change.Taints, func(taint corev1.Taint) bool { return taint.Key == m.key && !m.is(taint) })
		if m.effect != "" && !slices.ContainsFunc(change.Taints, m.is) {
			taint := corev1.Taint{Key: m.key, Value: m.value, Effect: m.effect}
			if m.effect == corev1.TaintEffectNoExecute {
				taint.TimeAdded = &metav1.Time{Time: now}
			}
			change.Taints = append(change.Taints, taint)
		}
	}
	return change, len(change.Labels) > 0 || !slices.Equal(change.Taints, node.Spec.Taints)
}
