package rollout

import (
	"slices"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

type condition = operatorv1alpha1.OperatorCondition

// Condition returns one of a status's conditions, or the zero value.
func Condition(status *v1alpha1.KubeSchedulerOperatorConfigStatus, kind string) operatorv1alpha1.OperatorCondition {
	return find(status.Conditions, func(c condition) bool { return c.Type == kind })
}

// IsTrue says whether one of a status's conditions is true.
func IsTrue(status *v1alpha1.KubeSchedulerOperatorConfigStatus, kind string) bool {
	return Condition(status, kind).Status == operatorv1alpha1.ConditionTrue
}

// SetCondition adds or replaces a condition, moving its transition time only if its status changes.
func SetCondition(status *v1alpha1.KubeSchedulerOperatorConfigStatus, c operatorv1alpha1.OperatorCondition, now metav1.Time) {
	c.LastTransitionTime = now
	i := slices.IndexFunc(status.Conditions, func(old condition) bool { return old.Type == c.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, c)
		return
	}
	if status.Conditions[i].Status == c.Status {
		c.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = c
}
