package advice

import (
	"strings"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

type config = v1alpha1.KubeSchedulerOperatorConfig

// rehearsed has the revision new in effect after a safe rehearsal, and old before it.
func rehearsed(changes ...func(*config)) *config {
	c := &config{}
	c.Name, c.Spec.Preset, c.Status.CurrentRevision, c.Status.RequestedRevision = "batch", v1alpha1.PresetNoScoring, "new", "new"
	c.Status.History = []v1alpha1.RevisionOutcome{{Revision: "new", Outcome: v1alpha1.OutcomeConfirmed}, {Revision: "old", Outcome: v1alpha1.OutcomeConfirmed}}
	c.Status.Rehearsal = &v1alpha1.Rehearsal{Revision: "new", Verdict: v1alpha1.RehearsalSafe, Pods: 9, RehearsedPods: 9, Workloads: 5, NodesUsed: 14, NodesUsedToday: 29}
	holds(c, v1alpha1.ConditionAvailable, "")
	holds(c, v1alpha1.ConditionActive, "")
	for _, change := range changes {
		change(c)
	}
	return c
}

func holds(c *config, kind, reason string) {
	rollout.SetCondition(&c.Status, operatorv1alpha1.OperatorCondition{Type: kind, Status: operatorv1alpha1.ConditionTrue, Reason: reason}, metav1.Time{})
}

func harmful(c *config) {
	result := c.Status.Rehearsal
	result.Verdict, result.HarmedWorkloads = v1alpha1.RehearsalHarmful, 5
	for _, workload := range []string{"a", "a", "b", "c", "d"} {
		result.Findings = append(result.Findings, v1alpha1.RehearsalFinding{Workload: workload})
	}
}

func rejected(c *config) {
	c.Status.RequestedRevision, c.Status.Rehearsal.Revision = "bad", "bad"
	c.Status.Rollout.Rejection = &v1alpha1.Rejection{Revision: "bad", Reason: v1alpha1.ReasonRehearsalFailed}
	holds(c, v1alpha1.ConditionDegraded, v1alpha1.ReasonRehearsalFailed)
}

func held(c *config) {
	covering(0)(c)
	rejected(c)
	c.Status.Rollout.Rejection.Reason = v1alpha1.ReasonRehearsalInconclusive
	holds(c, v1alpha1.ConditionDegraded, v1alpha1.ReasonRehearsalInconclusive)
}

func approving(id string) func(*config) {
	return func(c *config) { c.Annotations = map[string]string{v1alpha1.ApprovedRevisionAnnotation: id} }
}

func retried(c *config) { c.Status.Rollout.Rejection.RetryAt = &metav1.Time{} }
func undone(c *config)  { c.Status.Rehearsal.Revision = "bad" }
func absent(c *config)  { c.Status.Rehearsal = nil }
func skipped(c *config) { c.Spec.RehearsalPolicy = v1alpha1.RehearsalPolicySkip }

func covering(pods int32) func(*config) {
	return func(c *config) {
		result := c.Status.Rehearsal
		result.Verdict, result.RehearsedPods, result.NodesUsed = v1alpha1.RehearsalInconclusive, pods, 0
	}
}

func strandedSince(previous string) func(*config) {
	return func(c *config) {
		c.Status.Rollout.StrandingWatch = &v1alpha1.StrandingWatch{Previous: previous, Stranded: []v1alpha1.StrandedWorkload{{Workload: "w", Owner: "1"}, {Workload: "w", Owner: "2"}}}
	}
}

func TestAdviceAfterARehearsal(t *testing.T) {
	const (
		allDone = "there is nothing more to do"
		harm    = "it would harm a, b, c and 2 more workloads: fix it with 'kubectl edit ksoc batch', or undo it with 'kube-scheduler-operator rollback batch'."
		back    = "Revision new leaves pods of w pending, which revision old would place: undo the edit with 'kube-scheduler-operator rollback batch --to old'"
	)
	const waysOn = "retries by itself, or let it through with 'kube-scheduler-operator approve batch', or undo it with 'kube-scheduler-operator rollback batch'."
	wasApproved := func(c *config) { c.Status.History[0].Approved = true }
	unsafeStandby := func(c *config) {
		for kind, reason := range map[string]string{v1alpha1.ConditionActive: v1alpha1.ReasonLeaseHeldByOtherScheduler, v1alpha1.ConditionSafeToTakeOver: v1alpha1.ReasonRehearsalFailed} {
			rollout.SetCondition(&c.Status, operatorv1alpha1.OperatorCondition{Type: kind, Status: operatorv1alpha1.ConditionFalse, Reason: reason}, metav1.Time{})
		}
	}
	conflict := func(c *config) {
		c.Status.RequestedRevision = "next"
		holds(c, v1alpha1.ConditionDegraded, v1alpha1.ReasonProfileConflict)
	}
	unverified := func(c *config) { c.Spec.RolloutPolicy = v1alpha1.RolloutPolicyUnverified }
	unjudged := func(c *config) {
		rollout.SetCondition(&c.Status, operatorv1alpha1.OperatorCondition{Type: v1alpha1.ConditionStrandingPods, Status: operatorv1alpha1.ConditionUnknown, Message: "No room."}, metav1.Time{})
	}
	for name, tc := range map[string]struct {
		config   *config
		standing Standing
		want     string
	}{
		"a safe edit is done":                                        {rehearsed(), Succeeded, allDone},
		"a rejection names the workloads and the ways on":            {rehearsed(harmful, rejected), Refused, harm},
		"a retry without findings is still a rejection":              {rehearsed(covering(0), rejected, retried), Refused, "found harm to workloads: fix the cause and the operator retries"},
		"harm that went ahead is named":                              {rehearsed(harmful), Succeeded, "in effect for new pods, but " + harm},
		"the harm of an undone edit is not held against what serves": {rehearsed(harmful, undone), Succeeded, allDone},
		"a rehearsal that did not run is admitted":                   {rehearsed(covering(0)), Succeeded, "it was not rehearsed"},
		"a partial rehearsal is admitted":                            {rehearsed(covering(4)), Succeeded, "rehearsed only in part"},
		"Skip is named":                                              {rehearsed(absent, skipped), Succeeded, "not rehearsed under rehearsalPolicy: Skip"},
		"Unverified is named":                                        {rehearsed(absent, unverified), Succeeded, "not rehearsed under rolloutPolicy: Unverified"},
		"a later Skip does not undo a rehearsal":                     {rehearsed(skipped), Succeeded, allDone},
		"stranded pods name the rollback":                            {rehearsed(strandedSince("old")), Succeeded, back},
		"a later rejection does not hide stranded pods":              {rehearsed(harmful, rejected, strandedSince("old")), Refused, back},
		"a first revision that strands pods has no rollback":         {rehearsed(strandedSince("")), Succeeded, "the default preset would place: undo the edit with 'kubectl edit ksoc batch'"},
		"pending pods that could not be judged are pointed to":       {rehearsed(unjudged), Succeeded, "unknown whether it strands"},
		"a held edit has the ways on":                                {rehearsed(held), Refused, waysOn},
		"an approval of another revision changes nothing":            {rehearsed(held, approving("new")), Refused, waysOn},
		"a hold that is approved is about to end":                    {rehearsed(held, approving("bad")), Underway, "is approved"},
		"a rejection that is approved is about to end":               {rehearsed(harmful, rejected, approving("bad")), Underway, "is approved"},
		"an approved revision is not called safe":                    {rehearsed(absent, wasApproved), Succeeded, "by an approval"},
		"a standby that would do harm is not urged on":               {rehearsed(unsafeStandby), Succeeded, "before you stop the other scheduler"},
		"a profile may yet be handed over":                           {rehearsed(conflict), Blocked, "goes ahead by itself"},
	} {
		t.Run(name, func(t *testing.T) {
			var stored history.Specs
			if NeedsSpecs(tc.config) {
				stored = history.Specs{"old": {}, "new": {}}
			}
			got := Assess(tc.config, stored)
			if got.Standing != tc.standing || !strings.Contains(got.Advice, tc.want) || strings.Contains(got.Advice, allDone) != (tc.want == allDone) {
				t.Errorf("got %v, want %v with %q", got, tc.standing, tc.want)
			}
		})
	}
}

func TestOnlyTheRequestedRevisionsRehearsalIsTold(t *testing.T) {
	const safe = "The rehearsal of revision new found no harm to 9 pods in 5 workloads."
	running := func(c *config) {
		c.Status.Rollout.Canary = &v1alpha1.Attempt{Revision: "new", Rehearsal: v1alpha1.RehearsalStarted}
	}
	partly := func(c *config) { c.Status.Rehearsal.RehearsedPods, c.Status.Rehearsal.NodesUsed = 4, 0 }
	needless := func(c *config) {
		c.Status.Rehearsal = &v1alpha1.Rehearsal{Revision: "new", Verdict: v1alpha1.RehearsalSafe, Message: "it needs none"}
	}
	for name, tc := range map[string]struct {
		config         *config
		told, forecast string
	}{
		"a safe edit has a forecast":        {rehearsed(), safe, "The rehearsal's forecast: once every workload has restarted, 14 nodes in use in place of 29."},
		"an edit on its way has none yet":   {rehearsed(func(c *config) { c.Status.CurrentRevision = "old" }), safe, ""},
		"a harmful edit has no forecast":    {rehearsed(harmful), "The rehearsal of revision new found harm to 5 workloads.", ""},
		"a running rehearsal is told":       {rehearsed(absent, running), "The rehearsal of revision new is running.", ""},
		"a partial rehearsal is counted":    {rehearsed(covering(4)), "The rehearsal of revision new is inconclusive, after 4 of 9 pods.", ""},
		"a safe verdict admits its gaps":    {rehearsed(partly), "The rehearsal of revision new found no harm in the 4 of 9 pods that it covered, and the edit cannot harm the others.", ""},
		"a broken rehearsal claims nothing": {rehearsed(covering(0)), "The rehearsal of revision new covered no pod.", ""},
		"a needless rehearsal says why":     {rehearsed(needless), "Revision new: it needs none.", ""},
		"an undone edit is left out":        {rehearsed(undone), "", ""},
		"an earlier edit is left out":       {rehearsed(func(c *config) { c.Generation++ }), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if told, forecast := Rehearsal(tc.config), Forecast(tc.config); told != tc.told || forecast != tc.forecast {
				t.Errorf("got %q and %q, want %q and %q", told, forecast, tc.told, tc.forecast)
			}
		})
	}
}
