package cmd

import (
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
)

func TestValidateReportsAMistakeOnce(t *testing.T) {
	const (
		config = "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\n"
		named  = config + "metadata: {name: cluster}\n"
		rule   = "apiVersion: assignments.kube-valet.io/v1alpha1\nkind: PodAssignmentRule\n"
		group  = "apiVersion: assignments.kube-valet.io/v1alpha1\nkind: NodeAssignmentGroup\nmetadata: {name: g}\n"
	)
	for name, tc := range map[string]struct{ file, want string }{
		"a string for a list's map":   {named + "spec: {imagePullSecrets: [regcred]}", "spec.imagePullSecrets[0]: must be a map"},
		"an unknown rehearsal policy": {named + "spec: {rehearsalPolicy: Never}", "Enforce, Warn, Skip"},
		"a quantity out of range":     {named + "spec: {resources: {requests: {cpu: '1e-1000000000'}}}", "spec.resources.requests[cpu]: must be a valid quantity"},
		"such a quantity for Talos":   {"cluster: {scheduler: {resources: {requests: {cpu: '1e-1000000000'}}}}", "must be quantities"},
		"such a number in JSON":       {`{"spec": {"cpu": 1e-1000000000}}`, "would be read as 0"},
		"an empty item":               {named + "spec: {tolerations: [null]}", "spec.tolerations[0]: must be a map"},
		"a number for a name":         {config + "metadata: {name: 5}", "metadata.name: must be a string"},
		"a number for an apiVersion":  {"apiVersion: 1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: a}", "apiVersion: must be"},
		"a string for an assignment":  {group + "spec: {assignments: [batch]}", "spec.assignments[0]: must be a map"},
		"an impossible namespace":     {rule + "metadata: {name: r, namespace: Team_A}", "metadata.namespace"},
	} {
		t.Run(name, func(t *testing.T) {
			output, code := runOffline(t, "validate -", tc.file)
			if code != exit.CodeFailure || !strings.Contains(output, tc.want) || strings.Count(output, "error:") != 1 {
				t.Errorf("exit code %d, want one error with %q:\n%s", code, tc.want, output)
			}
		})
	}
}
