package advice

import (
	"slices"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

func TestAdviceIsTrueOfTheState(t *testing.T) {
	type status = v1alpha1.KubeSchedulerOperatorConfigStatus
	const (
		edit = "Your edit is not in effect: fix it with 'kubectl edit ksoc batch'"
		undo = ", or undo it with 'kube-scheduler-operator rollback batch'."
	)
	stored := history.Specs{"good": {}}
	retried := v1alpha1.RolloutStatus{Rejection: &v1alpha1.Rejection{Revision: "bad", RetryAt: &metav1.Time{}}}
	for name, tc := range map[string]struct {
		degraded string
		status   status
		stored   history.Specs
		standing Standing
		want     string
	}{
		"a retry is promised for the revision asked for": {
			v1alpha1.ReasonCanaryFailed, status{RequestedRevision: "bad", Rollout: retried}, stored,
			Refused, "Your edit is not in effect: fix the cause and the operator retries by itself" + undo,
		},
		"no retry is promised for an invalid spec":   {v1alpha1.ReasonInvalidConfig, status{Rollout: retried}, stored, Refused, edit + undo},
		"no rollback is advised with nothing stored": {v1alpha1.ReasonInvalidConfig, status{}, nil, Refused, edit + "."},
		"a rollback is advised with the spec in the status": {
			v1alpha1.ReasonInvalidConfig, status{Rollout: v1alpha1.RolloutStatus{CurrentSpec: &runtime.RawExtension{Raw: []byte("{}")}}}, nil, Refused, edit + undo,
		},
		"no rollback is advised to the spec that the config has": {
			v1alpha1.ReasonCanaryFailed, status{RequestedRevision: "bad"}, history.Specs{"good": {Preset: v1alpha1.PresetNoScoring}}, Refused, edit + ".",
		},
		"a later canary's failure is no doubt about what serves": {
			"", status{RequestedRevision: "good", History: []v1alpha1.RevisionOutcome{
				{Revision: "good", Outcome: v1alpha1.OutcomeRejected, Message: "refused"}, {Revision: "good", Outcome: v1alpha1.OutcomeConfirmed},
			}}, nil, Succeeded, "Revision good is in effect for new pods; there is nothing more to do.",
		},
		"what was not verified is pointed to": {
			"", status{RequestedRevision: "good", History: []v1alpha1.RevisionOutcome{{Revision: "good", Outcome: v1alpha1.OutcomeConfirmed, Message: "no node"}}}, nil,
			Succeeded, "Revision good is in effect for new pods, but not everything could be verified: see the warnings above.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := &v1alpha1.KubeSchedulerOperatorConfig{Status: tc.status}
			config.Name, config.Spec.Preset, config.Status.CurrentRevision = "batch", v1alpha1.PresetNoScoring, "good"
			config.Status.Conditions = []operatorv1alpha1.OperatorCondition{
				{Type: v1alpha1.ConditionAvailable, Status: operatorv1alpha1.ConditionTrue},
				{Type: v1alpha1.ConditionActive, Status: operatorv1alpha1.ConditionTrue},
				{Type: v1alpha1.ConditionDegraded, Status: operatorv1alpha1.ConditionFalse, Reason: tc.degraded},
			}
			if tc.degraded != "" {
				config.Status.Conditions[2].Status = operatorv1alpha1.ConditionTrue
			}
			if got, want := Assess(config, tc.stored), (Assessment{tc.standing, tc.want}); got != want {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestWhatWasNotVerifiedIsAWarningOnce(t *testing.T) {
	for reported, want := range map[string][]string{
		"other":                 {"other", "revision good: no node"},
		"not verified: no node": {"not verified: no node"},
	} {
		config := &v1alpha1.KubeSchedulerOperatorConfig{}
		config.Status.CurrentRevision, config.Status.Warnings = "good", []string{reported}
		config.Status.History = []v1alpha1.RevisionOutcome{{Revision: "good", Outcome: v1alpha1.OutcomeConfirmed, Message: "no node"}}
		if got := Warnings(config); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
