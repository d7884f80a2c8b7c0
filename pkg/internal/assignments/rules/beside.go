package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// CheckBeside refuses a rule that, with the stored ones, would have even its plainest pod refused. A rule
// without a namespace stands for a cluster rule. It takes the place of a stored one of its name.
func CheckBeside(rule *v1alpha1.PodAssignmentRule, namespaced []*v1alpha1.PodAssignmentRule, cluster []*v1alpha1.ClusterPodAssignmentRule) *field.Error {
	namespace := rule.Namespace
	if namespace == "" {
		cluster = slices.DeleteFunc(slices.Clone(cluster), func(other *v1alpha1.ClusterPodAssignmentRule) bool { return other.Name == rule.Name })
		// The made-up namespace has no rules of its own.
		namespace, cluster = "*", append(cluster, &v1alpha1.ClusterPodAssignmentRule{ObjectMeta: rule.ObjectMeta, Spec: rule.Spec})
	}
	namespaced = slices.DeleteFunc(slices.Clone(namespaced), func(other *v1alpha1.PodAssignmentRule) bool {
		return other.Namespace != namespace || other.Name == rule.Name
	})
	if rule.Namespace != "" {
		namespaced = append(namespaced, rule)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: rule.Spec.TargetLabels}}
	if _, err := NewIndex(namespaced, cluster).Admit(namespace, pod, func(string) bool { return true }); err != nil {
		return field.Forbidden(field.NewPath("spec", "scheduling", "affinity"), "beside the other rules it would refuse pods: "+err.Error())
	}
	return nil
}
