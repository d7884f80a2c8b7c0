package history

import (
	"strings"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// configAt has the good revisions c, b and a, of which c serves. Each spec gives its revision as its reason.
func configAt(requested string) *v1alpha1.KubeSchedulerOperatorConfig {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Spec.ForceRedeploymentReason = requested
	config.Status.CurrentRevision, config.Status.RequestedRevision = "c", requested
	config.Status.History = []v1alpha1.RevisionOutcome{
		{Revision: "d", Outcome: v1alpha1.OutcomeRejected},
		{Revision: "c", Outcome: v1alpha1.OutcomeConfirmed},
		{Revision: "b", Outcome: v1alpha1.OutcomeStandby},
		{Revision: "a", Outcome: v1alpha1.OutcomeConfirmed},
	}
	return config
}

func specsOf(ids string) Specs {
	specs := Specs{}
	for id := range strings.FieldsSeq(ids) {
		specs[id] = &v1alpha1.KubeSchedulerOperatorConfigSpec{ForceRedeploymentReason: id}
	}
	return specs
}

func TestPlanRollback(t *testing.T) {
	const keptSpec = `{"forceRedeploymentReason": "c"}`
	for name, tc := range map[string]struct {
		requested, asked, stored, currentSpec string
		stale                                 bool
		want, lost, wantErr                   string
	}{
		"an edit in effect returns to the one before":     {requested: "c", stored: "a b c", want: "b"},
		"a rejected edit returns to what serves":          {requested: "d", stored: "a b c", want: "c"},
		"an invalid spec returns to what serves":          {stored: "a b c", want: "c"},
		"an edit not yet taken up returns to what serves": {requested: "c", stale: true, stored: "a b c", want: "c"},
		"a named revision is taken":                       {requested: "c", asked: "a", stored: "a b c", want: "a"},
		"a lost revision is passed over":                  {requested: "c", stored: "a c", want: "a", lost: "b"},
		"a lost current revision comes from the status":   {requested: "d", stored: "a b", currentSpec: keptSpec, want: "c"},
		"a lost current revision may be passed over":      {requested: "d", stored: "a b", want: "b", lost: "c"},
		"an unreadable spec in the status counts as lost": {requested: "d", stored: "b", currentSpec: `{"replicas": "x"}`, want: "b", lost: "c"},
		"the status holds no other revision's spec":       {requested: "d", asked: "b", stored: "a", currentSpec: keptSpec, wantErr: "is lost; the choices, newest first, are: c, a"},
		"a rejected revision cannot be named":             {requested: "c", asked: "d", stored: "a c d", wantErr: `no good revision "d"; the choices, newest first, are: c, a`},
		"with every revision lost there is no way back":   {requested: "d", wantErr: "lost for: c, b, a"},
	} {
		t.Run(name, func(t *testing.T) {
			config := configAt(tc.requested)
			config.Spec.ManagementState = operatorv1alpha1.Unmanaged
			if tc.stale {
				config.Generation++
			}
			if tc.currentSpec != "" {
				config.Status.Rollout.CurrentSpec = &runtime.RawExtension{Raw: []byte(tc.currentSpec)}
			}
			got, err := PlanRollback(config, tc.asked, specsOf(tc.stored))
			if err != nil || tc.wantErr != "" {
				if err == nil || tc.wantErr == "" || !strings.Contains(err.Error(), tc.wantErr) {
					t.Fatalf("got error %v, want %q", err, tc.wantErr)
				}
				return
			}
			if got.Revision != tc.want || got.Spec.ForceRedeploymentReason != tc.want || strings.Join(got.Lost, " ") != tc.lost {
				t.Errorf("got revision %s with the spec of %s, passing over %v; want %s, passing over %q", got.Revision, got.Spec.ForceRedeploymentReason, got.Lost, tc.want, tc.lost)
			}
			if got.Spec.ManagementState != operatorv1alpha1.Unmanaged {
				t.Errorf("managementState became %q", got.Spec.ManagementState)
			}
		})
	}
}

func TestRollbackKeepsTheRehearsalPolicy(t *testing.T) {
	for live, then := range map[v1alpha1.RehearsalPolicy]v1alpha1.RehearsalPolicy{"": v1alpha1.RehearsalPolicyWarn, v1alpha1.RehearsalPolicySkip: ""} {
		config, stored := configAt("c"), specsOf("b c")
		config.Spec.RehearsalPolicy, stored["b"].RehearsalPolicy = live, then
		got, err := PlanRollback(config, "", stored)
		if err != nil || got.Revision != "b" || got.Spec.RehearsalPolicy != live {
			t.Errorf("got %+v, %v; want revision b with the policy %q", got.Spec, err, live)
		}
	}
}

func TestRollbackCannotUndoAChangeOutsideTheSpec(t *testing.T) {
	config, stored := configAt("d"), specsOf("a b c")
	config.Spec.ForceRedeploymentReason = "c"
	got, err := PlanRollback(config, "", stored)
	if err != nil || !got.Futile(config) || CanRollBack(config, stored) {
		t.Errorf("got %+v, %v; want a rollback that is futile", got, err)
	}
}
