package operand

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// IsOwnPod says whether a pod runs the operator, a scheduler or a canary.
func IsOwnPod(pod *corev1.Pod) bool {
	switch pod.Namespace {
	case Namespace:
		return RoleOf(pod) == RoleScheduler || RoleOf(pod) == RoleCanary
	case OperatorNamespace:
		return pod.Spec.ServiceAccountName == OperatorName
	default:
		return false
	}
}

// Ready says whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Finished says whether all of a pod's containers have ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
