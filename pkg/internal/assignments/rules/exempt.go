package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// ExemptNamespaces lists where rules never apply. Their webhook fails closed, so no scheduler may depend on it.
func ExemptNamespaces() []string {
	return []string{metav1.NamespaceSystem, names.Namespace, names.OperatorNamespace}
}

// exempt is true of pods that ask to be left alone, or whose node is already decided.
func exempt(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || pod.Spec.NodeName != "" || pod.Labels[v1alpha1.ProtectedPodLabel] == "true" ||
		slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
}
