package revisions

import (
	"cmp"
	"strconv"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Settings returns, defaulted, the fields of a spec that are part of no revision.
func Settings(spec *v1alpha1.KubeSchedulerOperatorConfigSpec) map[string]string {
	replicas := "the default"
	if spec.Replicas != nil {
		replicas = strconv.Itoa(int(*spec.Replicas))
	}
	return map[string]string{
		"managementState":     string(cmp.Or(spec.ManagementState, operatorv1alpha1.Managed)),
		"pendingWorkloadsAPI": string(cmp.Or(spec.PendingWorkloadsAPI, v1alpha1.PendingWorkloadsAPIDisabled)),
		"rehearsalPolicy":     string(cmp.Or(spec.RehearsalPolicy, v1alpha1.RehearsalPolicyEnforce)),
		"replicas":            replicas,
		"rolloutPolicy":       string(cmp.Or(spec.RolloutPolicy, v1alpha1.RolloutPolicyVerified)),
		"takeover":            string(cmp.Or(spec.Takeover, v1alpha1.TakeoverAlways)),
	}
}
