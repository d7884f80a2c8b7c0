package history

import (
	"fmt"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Approved says whether the annotation names the revision that the spec asks for.
func Approved(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	id := config.Status.RequestedRevision
	return id != "" && !Stale(config) && config.Annotations[v1alpha1.ApprovedRevisionAnnotation] == id
}

// StoppedByRehearsal says whether a rehearsal has held or rejected the revision that the spec asks for.
func StoppedByRehearsal(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	rejection := Rejection(config)
	return rejection != nil && (rejection.Reason == v1alpha1.ReasonRehearsalInconclusive || rejection.Reason == v1alpha1.ReasonRehearsalFailed)
}

// CheckApproval says why approving the requested revision would not do what is meant. expected may be empty.
func CheckApproval(config *v1alpha1.KubeSchedulerOperatorConfig, expected string) error {
	id, state := config.Status.RequestedRevision, config.Spec.ManagementState
	switch rejection := Rejection(config); {
	case state != "" && state != operatorv1alpha1.Managed:
		return fmt.Errorf("config %s is %s, so no edit takes effect; set managementState: Managed first", config.Name, state)
	case Stale(config):
		return fmt.Errorf("the operator has not taken up the latest edit of config %s, so its revision is not known yet; try again in a moment", config.Name)
	case id == "" && DegradedReason(config) == v1alpha1.ReasonInvalidConfig:
		return fmt.Errorf("the spec of config %s is invalid, so there is no revision to approve; fix the spec", config.Name)
	case id == "":
		return fmt.Errorf("config %s asks for no revision", config.Name)
	case expected != "" && expected != id:
		return fmt.Errorf("config %s asks for revision %s, not %s, so nothing was approved", config.Name, id, expected)
	case rejection != nil && !StoppedByRehearsal(config):
		return fmt.Errorf("an approval overrides only a rehearsal, and revision %s failed for another reason (%s): %s", id, rejection.Reason, rejection.Message)
	default:
		return nil
	}
}
