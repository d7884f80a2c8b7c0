package history

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestATakerIsAwaitedUntilATryAfterItsVerificationHasFailed(t *testing.T) {
	at := func(second int64) metav1.Time { return metav1.NewTime(time.Unix(second, 0)) }
	giver := &v1alpha1.KubeSchedulerOperatorConfig{}
	giver.Name, giver.Status.RequestedRevision, giver.Status.Profiles = "giver", "new", []string{"kept", "moved"}
	giver.Status.History = []v1alpha1.RevisionOutcome{{Revision: "new", StartedAt: at(20)}}
	giver.Status.Rollout.Rejection = &v1alpha1.Rejection{Revision: "new", Reason: v1alpha1.ReasonRehearsalFailed}
	for name, tc := range map[string]struct {
		step          v1alpha1.Step
		since         int64
		profile, want string
	}{
		"it is being verified":               {v1alpha1.StepVerifying, 10, "moved", "taker"},
		"it was verified after the last try": {v1alpha1.StepVerified, 30, "moved", "taker"},
		"it was verified before that":        {v1alpha1.StepVerified, 10, "moved", ""},
		"it takes another config's profile":  {v1alpha1.StepVerifying, 30, "other", ""},
	} {
		others := make([]v1alpha1.KubeSchedulerOperatorConfig, 1)
		others[0].Name = "taker"
		others[0].Status.Rollout.Canary = &v1alpha1.Attempt{Step: tc.step, StepStartedAt: at(tc.since), Profiles: []string{tc.profile}, Swapping: true}
		if got := Taker(giver, others); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
