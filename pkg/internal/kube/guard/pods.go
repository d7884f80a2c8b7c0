package guard

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ResourceLists returns the requests, limits and overhead of a pod. They are not copies.
func ResourceLists(spec *corev1.PodSpec) []corev1.ResourceList {
	lists := []corev1.ResourceList{spec.Overhead}
	if spec.Resources != nil {
		lists = append(lists, spec.Resources.Requests, spec.Resources.Limits)
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			lists = append(lists, containers[i].Resources.Requests, containers[i].Resources.Limits)
		}
	}
	return lists
}

// LowerResources is [Lower] for a pod that a client has decoded. A huge quantity parses quickly, but adding to it does not.
func LowerResources(spec *corev1.PodSpec) {
	for _, list := range ResourceLists(spec) {
		for name, quantity := range list {
			if aboveCeiling(quantity) {
				list[name] = ceiling
			}
		}
	}
}

// Summable returns the pod itself, or a copy after [LowerResources] if that would change it.
func Summable(pod *corev1.Pod) *corev1.Pod {
	for _, list := range ResourceLists(&pod.Spec) {
		for _, quantity := range list {
			if aboveCeiling(quantity) {
				pod = pod.DeepCopy()
				LowerResources(&pod.Spec)
				return pod
			}
		}
	}
	return pod
}

var ceiling = resource.MustParse(Ceiling)

// aboveCeiling avoids Cmp, which is as slow as adding.
func aboveCeiling(quantity resource.Quantity) bool {
	return quantity.AsApproximateFloat64() > ceiling.AsApproximateFloat64()
}
