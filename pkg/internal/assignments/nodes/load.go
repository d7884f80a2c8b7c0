package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// load is what is requested of a node.
type load map[corev1.ResourceName]int64

func (l load) add(pod *Pod) {
	for _, r := range pod.requests {
		l[r.name] += r.amount
	}
}

func (l load) leavesRoom(node *corev1.Node, pod *Pod) bool {
	return !slices.ContainsFunc(pod.requests, func(r request) bool {
		return r.amount > amountOf(node.Status.Allocatable, r.name)-l[r.name]
	})
}

func (l load) fullness(node *corev1.Node) (ratio float64) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if allocatable := amountOf(node.Status.Allocatable, name); allocatable > 0 {
			ratio = max(ratio, float64(l[name])/float64(allocatable))
		}
	}
	return ratio
}

// amountOf is in the scheduler's units: thousandths of a CPU, and whole units of all else.
func amountOf(list corev1.ResourceList, name corev1.ResourceName) int64 {
	quantity := list[name]
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}
