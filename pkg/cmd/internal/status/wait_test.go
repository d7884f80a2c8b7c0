package status

import (
	"strings"
	"testing"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/advice"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/liveness"
)

func TestWhenAWaitEnds(t *testing.T) {
	const goesOn = -1
	for name, test := range map[string]struct {
		stale bool
		// holding has the reasons of the conditions that are true.
		holding map[string]string
		endsAt  time.Duration
		fails   bool
		says    string
	}{
		"a serving edit ends it":                 {holding: map[string]string{"Available": "", "Active": ""}, says: "in effect"},
		"an unheld lease is waited out":          {holding: map[string]string{"Available": ""}, endsAt: goesOn, says: "hold the lease"},
		"a rejection fails it":                   {holding: map[string]string{"Degraded": "CanaryFailed"}, fails: true, says: `Degraded\x1b`},
		"a hold fails it":                        {holding: map[string]string{"Degraded": "RehearsalInconclusive"}, fails: true, says: "approve"},
		"a taken profile counts once it lasts":   {holding: map[string]string{"Degraded": "ProfileConflict"}, endsAt: patience, fails: true, says: "by itself"},
		"a retry is followed":                    {holding: map[string]string{"Degraded": "CanaryFailed", "Progressing": "Verifying"}, endsAt: goesOn, says: "Progressing"},
		"an earlier edit's rejection is ignored": {stale: true, holding: map[string]string{"Degraded": "InvalidConfig"}, endsAt: goesOn, says: "may be down"},
		"a failed write counts once it lasts":    {stale: true, holding: map[string]string{"Degraded": "SyncFailed"}, endsAt: patience, fails: true, says: "cannot write"},
	} {
		t.Run(name, func(t *testing.T) {
			config := &v1alpha1.KubeSchedulerOperatorConfig{}
			config.Name = v1alpha1.PrimaryName
			if test.stale {
				config.Generation++
			}
			for kind, reason := range test.holding {
				config.Status.Conditions = append(config.Status.Conditions,
					operatorv1alpha1.OperatorCondition{Type: kind, Status: operatorv1alpha1.ConditionTrue, Reason: reason, Message: kind + "\x1b"})
			}
			var output strings.Builder
			story := narrator{w: &output, started: time.Unix(1, 0)}
			endsAt, fails := time.Duration(goesOn), false
			for elapsed := time.Duration(0); elapsed < time.Minute && endsAt == goesOn; elapsed += time.Second {
				if ended, err := story.tell(config, advice.Assess(config, nil), story.started.Add(elapsed)); ended {
					endsAt, fails = elapsed, err != nil
				}
			}
			if endsAt != test.endsAt || fails != test.fails || strings.Count(output.String(), test.says) != 1 {
				t.Errorf("it ends at %s, failing: %t; want %s, %t and %q once in:\n%s", endsAt, fails, test.endsAt, test.fails, test.says, &output)
			}
		})
	}
}

func TestAWaitTellsTheRehearsalOnceAndEndsWithItsForecast(t *testing.T) {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Name, config.Status.CurrentRevision, config.Status.RequestedRevision = v1alpha1.PrimaryName, "a", "b"
	var output strings.Builder
	story := narrator{w: &output, started: time.Unix(1, 0)}
	tell := func(progressing operatorv1alpha1.ConditionStatus, message string) {
		config.Status.Conditions = []operatorv1alpha1.OperatorCondition{
			{Type: v1alpha1.ConditionAvailable, Status: operatorv1alpha1.ConditionTrue},
			{Type: v1alpha1.ConditionActive, Status: operatorv1alpha1.ConditionTrue},
			{Type: v1alpha1.ConditionProgressing, Status: progressing, Message: message},
		}
		if ended, err := story.tell(config, advice.Assess(config, nil), story.started); err != nil || ended != (progressing == operatorv1alpha1.ConditionFalse) {
			t.Fatalf("at %q it has ended: %t, %v", message, ended, err)
		}
	}
	tell(operatorv1alpha1.ConditionTrue, "Its rehearsal is starting.")
	config.Status.Rehearsal = &v1alpha1.Rehearsal{Revision: "b", Verdict: v1alpha1.RehearsalSafe, Pods: 9, RehearsedPods: 9, Workloads: 1, NodesUsed: 14, NodesUsedToday: 29}
	tell(operatorv1alpha1.ConditionTrue, "Promoting.")
	tell(operatorv1alpha1.ConditionTrue, "Promoting.")
	config.Status.CurrentRevision = "b"
	tell(operatorv1alpha1.ConditionFalse, "Rolled out.")

	const (
		result = "The rehearsal of revision b found no harm to 9 pods in 1 workload.\n"
		ending = "Revision b is in effect for new pods; there is nothing more to do.\nThe rehearsal's forecast: once every workload has restarted, 14 nodes in use in place of 29.\n"
	)
	if want := "  0s  Its rehearsal is starting.\n  0s  " + result + "  0s  Promoting.\n  0s  Rolled out.\n" + ending; output.String() != want {
		t.Errorf("got:\n%swant:\n%s", &output, want)
	}
	output.Reset()
	alive := liveness.Leader{State: liveness.Renewed}
	if err := printStatus(&output, config, liveness.Report{Scheduler: alive, Operator: alive}, advice.Assess(config, nil), story.started); err != nil || !strings.HasSuffix(output.String(), result+ending) {
		t.Errorf("without --wait, got %v and:\n%s", err, &output)
	}
}

func TestAWaitGivesALateForecastAMoment(t *testing.T) {
	for says, arrives := range map[string]time.Duration{"14 nodes in use": 3 * time.Second, "still making its forecast": time.Hour} {
		config := &v1alpha1.KubeSchedulerOperatorConfig{}
		config.Name, config.Status.CurrentRevision, config.Status.RequestedRevision = v1alpha1.PrimaryName, "b", "b"
		config.Status.Rehearsal = &v1alpha1.Rehearsal{Revision: "b", Verdict: v1alpha1.RehearsalSafe, Pods: 9, RehearsedPods: 9, ForecastPod: "pod"}
		config.Status.Conditions = []operatorv1alpha1.OperatorCondition{
			{Type: v1alpha1.ConditionAvailable, Status: operatorv1alpha1.ConditionTrue}, {Type: v1alpha1.ConditionActive, Status: operatorv1alpha1.ConditionTrue},
		}
		var output strings.Builder
		story, elapsed := narrator{w: &output, started: time.Unix(1, 0)}, time.Duration(0)
		for ; elapsed < time.Minute; elapsed += time.Second {
			if elapsed == arrives {
				config.Status.Rehearsal.ForecastPod, config.Status.Rehearsal.NodesUsed = "", 14
			}
			if ended, err := story.tell(config, advice.Assess(config, nil), story.started.Add(elapsed)); ended && err == nil {
				break
			}
		}
		if elapsed != min(arrives, patience) || !strings.Contains(output.String(), says) {
			t.Errorf("it ends after %s, want %q in:\n%s", elapsed, says, &output)
		}
	}
}
