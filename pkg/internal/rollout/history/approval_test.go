package history

import (
	"fmt"
	"strings"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestWhatCanBeApproved(t *testing.T) {
	type config = v1alpha1.KubeSchedulerOperatorConfig
	const allowed = "<nil>"
	failed := func(revision, reason string) func(*config) {
		return func(c *config) {
			c.Status.Rollout.Rejection = &v1alpha1.Rejection{Revision: revision, Reason: reason, Message: "the cause"}
		}
	}
	held := failed("new", v1alpha1.ReasonRehearsalInconclusive)
	invalid := func(c *config) {
		c.Status.RequestedRevision = ""
		c.Status.Conditions = []operatorv1alpha1.OperatorCondition{{Type: v1alpha1.ConditionDegraded, Status: operatorv1alpha1.ConditionTrue, Reason: v1alpha1.ReasonInvalidConfig}}
	}
	for name, tc := range map[string]struct {
		change         func(*config)
		expected, want string
	}{
		"a held edit":                          {held, "", allowed},
		"a held edit, by its revision":         {held, "new", allowed},
		"a harmful edit":                       {failed("new", v1alpha1.ReasonRehearsalFailed), "", allowed},
		"an edit after one whose canary broke": {failed("other", v1alpha1.ReasonCanaryFailed), "", allowed},
		"not another revision than was meant":  {held, "other", "asks for revision new, not other"},
		"not an edit whose canary broke":       {failed("new", v1alpha1.ReasonCanaryFailed), "", "(CanaryFailed): the cause"},
		"not an edit that was rolled back":     {failed("new", v1alpha1.ReasonRolledBack), "", "(RolledBack)"},
		"not the edit before the latest":       {func(c *config) { held(c); c.Generation++ }, "", "has not taken up"},
		"not an invalid spec":                  {invalid, "", "is invalid"},
		"not while Unmanaged":                  {func(c *config) { c.Spec.ManagementState = operatorv1alpha1.Unmanaged }, "", "is Unmanaged"},
	} {
		t.Run(name, func(t *testing.T) {
			c := &config{}
			c.Status.CurrentRevision, c.Status.RequestedRevision = "old", "new"
			tc.change(c)
			if got := fmt.Sprint(CheckApproval(c, tc.expected)); !strings.Contains(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
