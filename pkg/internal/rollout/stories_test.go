package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

const noNode, failure = corev1.PodReasonUnschedulable, corev1.PodReasonSchedulerError

// These are beginnings and turns of stories, and then their ends.
var (
	old       = served("old")
	trying    = steps(old, edit("new"))
	leading   = steps(old, promoted("new"), oursLeads)
	stock     = leaseHeldBy("control-plane-1")
	standing  = steps(stock, promoted("old"))
	noRoom    = answers(true, noNode, "0/3 nodes are available")
	removal   = func(w *world) { w.Config.Spec.ManagementState = operatorv1alpha1.Removed }
	podsGone  = func(w *world) { w.Pods = nil }
	busy      = func(w *world) { w.Activity.LastAttempt[corev1.DefaultSchedulerName] = w.now }
	unchecked = func(w *world) { w.Config.Spec.RolloutPolicy = v1alpha1.RolloutPolicyUnverified }
	extended  = func(fields string) change {
		return steps(old, editTo("new", `{"extenders":[{"urlPrefix":"https://extender.example",`+fields+`}]}`), canaryRuns(true))
	}
	takes = func(d time.Duration) change { return steps(wait(d), answers(true, "", "")) }

	serving    = outcome{Deployed: "old", Current: "old"}
	onCanary   = outcome{Deployed: "old", Current: "old", Progressing: "Verifying", Canary: true}
	stalled    = outcome{Deployed: "old", Current: "old", Progressing: "Verifying", Degraded: "RolloutStalled", Canary: true}
	rollingOut = outcome{Deployed: "new", Current: "old", Progressing: "RollingOut"}
	inEffect   = outcome{Deployed: "new", Current: "new"}
	refused    = outcome{Deployed: "old", Current: "old", Degraded: "CanaryFailed"}
	postponed  = outcome{Deployed: "old", Current: "old", Degraded: "CanaryFailed", Retries: true}
	returning  = outcome{Deployed: "old", Current: "old", Progressing: "RollingOut", Degraded: "RolledBack"}
)

type story struct {
	story change
	want  outcome
	// says must be in a condition's reason or message, or in a warning.
	says string
}

func runStories(t *testing.T, tests map[string]story) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.story(w)
			said := fmt.Sprint(w.plan.Status.Conditions, w.plan.Status.Warnings)
			if diff := cmp.Diff(test.want, w.outcome()); diff != "" {
				t.Errorf("outcome (-want +got):\n%s\nthe status says: %s", diff, said)
			}
			if !strings.Contains(said, test.says) {
				t.Errorf("the status does not say %q: %s", test.says, said)
			}
			if diff := cmp.Diff(w.plan.Status, Next(w.Seen, w.now, Sentences).Status); diff != "" {
				t.Errorf("deciding again changes the status:\n%s", diff)
			}
		})
	}
}
