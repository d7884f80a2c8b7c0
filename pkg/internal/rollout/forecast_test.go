package rollout

import (
	"strings"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestTheGateWaitsWhileARehearsalMakesProgress(t *testing.T) {
	open := steps(old, rehearsalsStall, retune("new"), canaryPasses, rehearsalTells(RehearsalNews{}))
	moves := func(w *world) {
		for _, pod := range w.pods(names.RoleRehearsal) {
			w.Rehearsals[pod.Name] = RehearsalNews{MovedAt: w.now}
		}
	}
	long := steps(open, waitWhile(rehearsalTime, moves))
	runStories(t, map[string]story{
		"for ten minutes":      {story: long, want: onCanary, says: "reading the cluster"},
		"and takes its result": {story: steps(long, rehearsalTells(RehearsalNews{Result: safe})), want: rollingOut},
		"but no longer":        {story: steps(long, waitWhile(overtime, moves)), want: held, says: "no result after 640 s"},
		"and not at a standstill": {
			story: steps(open, waitWhile(3*time.Minute, moves), wait(rehearsalLimit)), want: held, says: "no result after 100 s without progress",
		},
	})
}

func TestTheForecastFollowsTheDecision(t *testing.T) {
	verdict := &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalSafe, Pods: 9, RehearsedPods: 9, Workloads: 5, NodesUsedToday: 29}
	whole := verdict.DeepCopy()
	whole.NodesUsed, whole.CrowdedWorkloads, whole.Crowded = 14, 4, []string{"shop/Deployment/web"}
	decided := steps(old, rehearsalsStall, retune("new"), rehearsalTells(RehearsalNews{Result: verdict, Forecasting: true}))
	confirmed := steps(decided, canaryPasses, ends)

	for name, test := range map[string]struct {
		story change
		want  outcome
		// kept says whether the pod stays, and says is in the result or the warnings.
		kept      bool
		nodesUsed int32
		says      string
	}{
		"the edit does not wait for it": {story: confirmed, want: inEffect, kept: true},
		"it is filled in afterwards":    {story: steps(confirmed, rehearsalTells(RehearsalNews{Result: whole})), want: inEffect, nodesUsed: 14, says: "14 nodes in use in place of 29"},
		"it warns of lost redundancy": {
			story: steps(confirmed, rehearsalTells(RehearsalNews{Result: whole})), want: inEffect, nodesUsed: 14,
			says: "4 workloads with all replicas on one node or in one zone: shop/Deployment/web and 3 more",
		},
		"it outlasts a status that could not be written": {
			story: steps(confirmed, func(w *world) {
				rehearsalTells(RehearsalNews{Result: whole})(w)
				w.sync(false)
				w.rehearsal()
			}),
			want: inEffect, nodesUsed: 14,
		},
		"a log that cannot be read for a moment does not end it": {story: steps(confirmed, rehearsalTells(RehearsalNews{})), want: inEffect, kept: true},
		"its failure changes no verdict":                         {story: steps(decided, rehearsalTells(RehearsalNews{Trouble: "out of memory"}), canaryPasses, ends), want: inEffect},
		"its pod is not made again":                              {story: steps(confirmed, admission(names.RoleRehearsal, nil)), want: inEffect},
		"one that hangs is given up":                             {story: steps(confirmed, wait(rehearsalTime+overtime)), want: inEffect},
		"it ends with an edit that fails":                        {story: steps(decided, canaryExits("boom")), want: refused},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.story(w)
			result, kept := w.plan.Status.Rehearsal, len(w.pods(names.RoleRehearsal)) > 0
			said := result.Message + strings.Join(w.plan.Status.Warnings, "\n")
			if w.outcome() != test.want || kept != test.kept || kept != (result.ForecastPod != "") || result.Verdict != v1alpha1.RehearsalSafe ||
				result.NodesUsed != test.nodesUsed || !strings.Contains(said, test.says) {
				t.Errorf("got %+v and %+v, its pod kept: %t, and %q", w.outcome(), result, kept, said)
			}
		})
	}
}
