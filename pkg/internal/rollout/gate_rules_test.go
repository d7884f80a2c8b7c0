package rollout

import (
	"testing"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// longAgo has a profile batch with the given settings serve, for longer than the watch after an edit lasts.
func longAgo(batch string) change {
	return steps(
		editTo("old", `{"profiles":[{"schedulerName":"default-scheduler"},{"schedulerName":"batch",`+batch+`}]}`),
		canaryPasses, wait(aloneAfter), podsReplaced, oursLeads, leaderPlaces, wait(2*watchPeriod),
		rehearsalsFind(harm), func(w *world) { w.RulesSend = true },
	)
}

var (
	neverPreempts = longAgo(`"plugins":{"postFilter":{"disabled":[{"name":"*"}]}}`)
	onlyScores    = longAgo(`"plugins":{"score":{"disabled":[{"name":"*"}]}}`)
)

func sentPodWaits(w *world) {
	podWaits(w)
	w.Waiting[0].Profile, w.Waiting[0].Ruled = "batch", true
}

func TestPodsThatARuleStrands(t *testing.T) {
	stranded := steps(neverPreempts, sentPodWaits, wait(recheck))
	for name, test := range map[string]struct {
		story change
		// want is the condition's status and reason.
		want     string
		watching bool
	}{
		"are reported long after the last edit":       {stranded, "True/SentByRule", true},
		"for as long as they wait":                    {steps(stranded, wait(24*time.Hour)), "True/SentByRule", true},
		"even once the rule is gone":                  {steps(stranded, func(w *world) { w.RulesSend = false }), "True/SentByRule", true},
		"and under Unmanaged":                         {steps(stranded, func(w *world) { w.Config.Spec.ManagementState = operatorv1alpha1.Unmanaged }), "True/SentByRule", true},
		"until they are gone":                         {steps(stranded, podGone), "False/AsExpected", true},
		"and then the watch is forgotten":             {steps(stranded, podGone, wait(ruleMemory+checkGap)), "False/AsExpected", false},
		"not if the default scheduler does no better": {steps(neverPreempts, rehearsalsFind(safe), sentPodWaits, wait(time.Minute)), "/", true},
		"unless room is made":                         {steps(neverPreempts, rehearsalsFind(safe), sentPodWaits, wait(time.Minute), rehearsalsFind(harm), wait(checkAgainAfter)), "True/SentByRule", true},
		"a check that cannot run is Unknown":          {steps(neverPreempts, rehearsalsFind(broken), sentPodWaits, wait(recheck)), "Unknown/CheckInconclusive", true},
		"and is made again":                           {steps(neverPreempts, rehearsalsFind(broken), sentPodWaits, wait(recheck), rehearsalsFind(harm), wait(time.Minute)), "True/SentByRule", true},
		"Unknown ends with the pod":                   {steps(neverPreempts, rehearsalsFind(broken), sentPodWaits, wait(recheck), podGone), "False/AsExpected", true},
		"a pod that no rule touched starts no check":  {steps(neverPreempts, sentPodWaits, func(w *world) { w.Waiting[0].Ruled = false }, wait(time.Hour)), "/", false},
		"nor does a profile that only scores":         {steps(onlyScores, sentPodWaits, wait(time.Hour)), "/", false},
		"unless it fails on the pod":                  {steps(onlyScores, sentPodWaits, func(w *world) { w.Waiting[0].Erred = true }, wait(recheck)), "True/SentByRule", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.story(w)
			got, watching := Condition(&w.plan.Status, v1alpha1.ConditionStrandingPods), w.plan.Status.Rollout.RuleWatch != nil
			if string(got.Status)+"/"+got.Reason != test.want || watching != test.watching || w.outcome().Degraded != "" || w.outcome().Current != "old" {
				t.Errorf("got %+v, watching: %t, and %+v; want %s, %t and no rollback", got, watching, w.outcome(), test.want, test.watching)
			}
		})
	}
}

func TestAUsersPodsStartFewChecksInADay(t *testing.T) {
	for name, result := range map[string]*v1alpha1.Rehearsal{"hopeless": safe, "stranded": harm, "too many for the time": unfinished} {
		t.Run(name, func(t *testing.T) {
			w, checks := newWorld(t), map[string]bool{}
			neverPreempts(w)
			w.rehearsed = func(job Rehearsal) *v1alpha1.Rehearsal {
				checks[job.Name] = true
				return result
			}
			const day, round = 24 * time.Hour, 3 * time.Minute
			for range day / round {
				steps(sentPodWaits, wait(round), podGone)(w)
			}
			if least := int(day / longestRuleGap); len(checks) < least*3/4 || len(checks) > least+8 {
				t.Errorf("there were %d checks, want about %d", len(checks), least)
			}
		})
	}
}
