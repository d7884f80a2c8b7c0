package rollout

import (
	"maps"
	"strings"
	"testing"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

var (
	safe       = &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalSafe, Pods: 142, RehearsedPods: 142, Workloads: 27, NodesUsedToday: 29, NodesUsed: 14}
	unfinished = &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalInconclusive, OutOfTime: true, Pods: 9, RehearsedPods: 3}
	harm       = &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalHarmful, HarmedWorkloads: 3, Findings: []v1alpha1.RehearsalFinding{
		{Workload: "infra/DaemonSet/cni", Owner: "infra/DaemonSet/cni", Problem: "Unschedulable", Pods: 5, Message: "no node matches."},
	}}
)

func rehearsalsFind(result *v1alpha1.Rehearsal) change {
	return func(w *world) { w.rehearsed = func(Rehearsal) *v1alpha1.Rehearsal { return result } }
}

func rehearsalsStall(w *world) { w.rehearsed = nil }

func (w *world) rehearsal() *corev1.Pod {
	pods := w.pods(names.RoleRehearsal)
	if len(pods) != 1 {
		w.t.Fatalf("there are %d rehearsals, want one", len(pods))
	}
	return pods[0]
}

func rehearsalTells(news RehearsalNews) change {
	return func(w *world) { w.rehearsal().Spec.NodeName, w.Rehearsals[w.rehearsal().Name] = "node", news }
}

func policy(p v1alpha1.RehearsalPolicy) change {
	return func(w *world) { w.Config.Spec.RehearsalPolicy = p }
}

func podWaits(w *world) {
	w.WaitingKnown, w.Waiting = true, []WaitingPods{{Owner: "infra/DaemonSet/cni", Profile: corev1.DefaultSchedulerName, Refused: true, Earliest: w.now, Latest: w.now}}
}

func podGone(w *world) { w.Waiting = nil }

func TestTheRehearsalGate(t *testing.T) {
	var (
		harmful   = steps(old, rehearsalsFind(harm), retune("new"), canaryPasses)
		open      = steps(old, rehearsalsStall, retune("new"), canaryPasses)
		nodesAre  = func(digest string) change { return func(w *world) { w.NodesDigest = digest } }
		withNodes = steps(old, nodesAre("a"), rehearsalsFind(harm), retune("new"), canaryPasses)
		extended  = editTo("new", `{"extenders":[{"urlPrefix":"https://extender.example","filterVerb":"f"}]}`)
		stopped   = outcome{Deployed: "old", Current: "old", Degraded: "RehearsalFailed"}
		suspended = outcome{Deployed: "old", Current: "old", Degraded: "RehearsalFailed", Retries: true}
		retrying  = outcome{Deployed: "old", Current: "old", Degraded: "RehearsalFailed", Progressing: "Verifying", Canary: true}
		redeploy  = func(w *world) {
			editTo("newer", string(w.Config.Spec.KubeSchedulerConfig.Raw))(w)
			w.names[w.Requested.ID] = "new"
		}
	)
	runStories(t, map[string]story{
		"harm rejects the edit, with a line for each workload": {
			story: harmful, want: stopped, says: "In a rehearsal:\n  5 pods of infra/DaemonSet/cni would stay Pending (no node matches)\n  and 2 more workloads",
		},
		"the rejection says how to go ahead":             {story: harmful, want: stopped, says: "run 'kube-scheduler-operator approve'"},
		"harm is not tried again while nothing changes":  {story: steps(withNodes, wait(time.Hour)), want: stopped},
		"a change to the nodes waits for the backoff":    {story: steps(withNodes, nodesAre("b"), wait(firstRetry-time.Second)), want: stopped},
		"a change to the nodes has harm tried again":     {story: steps(withNodes, nodesAre("b"), wait(firstRetry)), want: retrying},
		"harm with an extender is retried, and can pass": {story: steps(old, rehearsalsFind(harm), extended, canaryPasses, rehearsalsFind(safe), wait(firstRetry), canaryPasses, ends), want: inEffect},
		"a retry that cannot tell does not let proved harm through": {
			story: steps(withNodes, nodesAre("b"), rehearsalsFind(unfinished), wait(firstRetry), canaryPasses), want: suspended, says: "an earlier rehearsal found harm",
		},
		"harm outlasts a status that could not be written": {
			story: steps(open, rehearsalTells(RehearsalNews{}), func(w *world) {
				rehearsalTells(RehearsalNews{Result: harm})(w)
				w.sync(false)
				maps.DeleteFunc(w.Rehearsals, func(name string, _ RehearsalNews) bool { return w.facts().pod(name) == nil })
			}, canaryPasses),
			want: stopped,
		},
		"harm outlasts a retry whose canary fails": {
			story: steps(withNodes, rehearsalsStall, nodesAre("b"), wait(firstRetry), canaryWaits("ErrImagePull", "503"), wait(2*firstRetry), canaryPasses, wait(roomLimit)),
			want:  suspended, says: "an earlier rehearsal found harm",
		},
		"harm outlasts an edit that schedules alike": {story: steps(harmful, rehearsalsFind(unfinished), redeploy, canaryPasses), want: suspended, says: "an earlier rehearsal found harm"},
		"harm outlasts undoing the edit and saving it again": {
			story: steps(harmful, edit("old"), wait(time.Minute), rehearsalsFind(unfinished), retune("new"), canaryPasses), want: suspended, says: "an earlier rehearsal found harm",
		},
		"harm outlasts another harmful edit": {
			story: steps(harmful, retune("other"), canaryPasses, wait(time.Minute), rehearsalsFind(unfinished), retune("new"), canaryPasses), want: suspended, says: "an earlier rehearsal found harm",
		},
		"harm outlasts a safe edit that is undone before it is confirmed": {
			story: steps(harmful, rehearsalsFind(safe), retune("other"), canaryPasses, edit("old"), podsReplaced, oursLeads, wait(time.Minute), rehearsalsFind(unfinished), retune("new"), canaryPasses),
			want:  suspended, says: "an earlier rehearsal found harm",
		},
		"harm is taken from the rejection in an older status": {
			story: steps(harmful, func(w *world) { w.Config.Status.Rollout.HarmfulSettings = nil }, rehearsalsFind(unfinished), redeploy, canaryPasses),
			want:  suspended, says: "an earlier rehearsal found harm",
		},
		"harm is forgotten once other settings are in effect": {
			story: steps(harmful, rehearsalsFind(safe), retune("other"), canaryPasses, ends, wait(time.Minute), rehearsalsFind(unfinished), retune("new"), canaryPasses),
			want:  outcome{Deployed: "other", Current: "other", Degraded: "RehearsalInconclusive", Retries: true},
		},
		"a finished rehearsal clears harm although its canary fails": {
			story: steps(harmful, rehearsalsFind(safe), redeploy, rehearsalsFind(unfinished), canaryWaits("ErrImagePull", "503"), wait(firstRetry), canaryPasses), want: held,
		},
		"a finished rehearsal clears earlier harm":             {story: steps(harmful, rehearsalsFind(safe), redeploy, canaryPasses, ends), want: inEffect},
		"harm is not held against different settings":          {story: steps(old, rehearsalsFind(harm), retune("other"), canaryPasses, rehearsalsFind(unfinished), retune("new"), canaryPasses), want: held},
		"Warn lets harm through, with its findings":            {story: steps(harmful, policy(v1alpha1.RehearsalPolicyWarn), canaryPasses, ends), want: inEffect, says: "infra/DaemonSet/cni"},
		"Skip rehearses nothing":                               {story: steps(old, rehearsalsStall, policy(v1alpha1.RehearsalPolicySkip), retune("new"), canaryPasses), want: rollingOut},
		"Unverified rehearses nothing":                         {story: steps(old, rehearsalsStall, unchecked, retune("new"), canaryRuns(true)), want: rollingOut},
		"an edit that schedules alike needs none":              {story: steps(old, rehearsalsStall, edit("new"), canaryPasses), want: rollingOut},
		"a canary that crashes speaks first":                   {story: steps(old, rehearsalsFind(harm), retune("new"), canaryExits("boom")), want: refused},
		"harm is reported though the canary cannot be created": {story: steps(old, denyCanaries, rehearsalsFind(harm), retune("new")), want: stopped},
		"a return to a confirmed revision is never blocked": {
			story: steps(old, retune("new"), canaryPasses, ends, rehearsalsFind(harm), edit("old"), canaryPasses, ends), want: serving,
		},
		"a first primary is compared with the default preset": {
			story: steps(stock, rehearsalsFind(harm), retune("old"), canaryPasses), want: outcome{Degraded: "RehearsalFailed"},
		},

		"a passed canary waits for the rehearsal, and shows its progress": {story: steps(open, rehearsalTells(RehearsalNews{Done: 40, Pods: 142})), want: onCanary, says: "judged 40 of 142 pods"},
		"a scheduler that is too slow is said to be": {
			story: steps(old, rehearsalsFind(&v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalHarmful, Findings: []v1alpha1.RehearsalFinding{{Workload: "a/Job/b", Problem: "TooSlow", Message: "2 s a pod"}}}), retune("new"), canaryPasses),
			want:  stopped, says: "pods of a/Job/b would be scheduled far too slowly (2 s a pod)",
		},
	})
}

func TestStrandingPods(t *testing.T) {
	var (
		rollOut  = steps(canaryPasses, podsReplaced, oursLeads, leaderPlaces)
		edited   = steps(old, retune("new"), rollOut, rehearsalsFind(harm))
		stranded = steps(edited, podWaits, wait(recheck))
		unmanage = func(w *world) { w.Config.Spec.ManagementState = operatorv1alpha1.Unmanaged }
	)
	for name, test := range map[string]struct {
		story change
		// want is the condition's status, which is empty while it has never been true.
		want     string
		watching bool
	}{
		"a pod that only the previous revision places raises it": {stranded, "True", true},
		"a pod that no revision places raises nothing":           {steps(edited, rehearsalsFind(safe), podWaits, wait(time.Minute)), "", true},
		"it clears when the pod is gone":                         {steps(stranded, podGone), "False", true},
		"it clears when the edit is undone":                      {steps(stranded, edit("old"), rollOut), "False", false},
		"it outlasts an edit that does not help":                 {steps(stranded, rehearsalsFind(safe), retune("newer"), rollOut), "True", true},
		"it outlasts the watch while the pod waits":              {steps(stranded, wait(watchPeriod)), "True", true},
		"it outlasts an operator that has not listed the pods":   {steps(stranded, func(w *world) { w.Waiting, w.WaitingKnown = nil, false }), "True", true},
		"a check that cannot run is Unknown":                     {steps(edited, rehearsalsFind(broken), podWaits, wait(recheck)), "Unknown", true},
		"so is a pod that no check covers":                       {steps(edited, rehearsalsFind(notCovering("a/Job/b")), podWaits, wait(recheck)), "Unknown", true},
		"so are pods that cannot be listed":                      {steps(edited, func(w *world) { w.WaitingKnown = false }, wait(ShortLimit), podGone), "Unknown", true},
		"Unknown ends with the pod":                              {steps(edited, rehearsalsFind(broken), podWaits, wait(recheck), podGone), "False", true},
		"the watch outlasts its time until a check has run": {
			steps(edited, rehearsalsFind(broken), podWaits, wait(2*watchPeriod), rehearsalsFind(harm), wait(lastRetry)), "True", true,
		},
		"the watch ends after its time":                {steps(edited, wait(watchPeriod), podWaits, wait(time.Minute)), "", false},
		"an edit that schedules alike starts no watch": {steps(old, served("new")), "", false},
		"a check that ran out of time is made again":   {steps(edited, rehearsalsFind(unfinished), podWaits, wait(recheck), rehearsalsFind(harm), wait(time.Minute)), "True", true},
		"a pod that no revision placed is judged again, since room may have been made": {
			steps(edited, rehearsalsFind(safe), podWaits, wait(time.Minute), rehearsalsFind(harm), wait(checkAgainAfter)), "True", true,
		},
		"it outlasts a new deployment of the workload, after the watch's time": {
			steps(stranded, wait(watchPeriod), func(w *world) {
				w.Waiting[0].Owner = "shop/ReplicaSet/web-2"
				rehearsalsFind(&v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalHarmful, Findings: []v1alpha1.RehearsalFinding{{Owner: w.Waiting[0].Owner}}})(w)
			}, wait(time.Minute)), "True", true,
		},
		"a late watch ends once its pods are gone":       {steps(stranded, wait(watchPeriod), podGone, wait(checkAgainAfter)), "False", false},
		"it clears while another scheduler leads":        {steps(stranded, stock, wait(time.Second)), "False", true},
		"it returns when the lease does":                 {steps(stranded, stock, oursLeads, wait(checkGap)), "True", true},
		"it stays under Unmanaged while the pod waits":   {steps(stranded, unmanage), "True", true},
		"it clears under Unmanaged when the pod is gone": {steps(stranded, unmanage, podGone), "False", true},
		"the watch ends under Unmanaged too":             {steps(edited, unmanage, wait(watchPeriod)), "", false},
		"the watch goes on after a moment of Unmanaged": {
			steps(edited, unmanage, wait(time.Second), func(w *world) { w.Config.Spec.ManagementState = operatorv1alpha1.Managed }, podWaits, wait(recheck)), "True", true,
		},
		"a takeover without probes is watched too": {steps(stock, unchecked, retune("old"), canaryRuns(true), podsReplaced, oursLeads), "", true},
		"pods of a profile that the edit dropped raise it": {
			steps(served("old", "batch"), served("new"), rehearsalsFind(harm), podWaits, func(w *world) { w.Waiting[0].Profile, w.Waiting[0].Refused = "batch", false }, wait(recheck)), "True", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.story(w)
			got := Condition(&w.plan.Status, v1alpha1.ConditionStrandingPods)
			if watching := w.plan.Status.Rollout.StrandingWatch != nil; string(got.Status) != test.want || watching != test.watching || w.outcome().Degraded != "" {
				t.Errorf("got %+v, watching: %t, and %+v; want %q, %t and no rollback", got, watching, w.outcome(), test.want, test.watching)
			}
		})
	}
}

func TestACheckThatCannotTellWarnsWhilePodsWait(t *testing.T) {
	for cause, result := range map[string]*v1alpha1.Rehearsal{
		"ran out of time after 3 of 9 pods": unfinished,
		"could not name them":               {Verdict: v1alpha1.RehearsalHarmful, HarmedWorkloads: 1},
		"got no node":                       nil,
	} {
		w := newWorld(t)
		steps(old, retune("new"), canaryPasses, podsReplaced, oursLeads, leaderPlaces, rehearsalsFind(result), podWaits, wait(recheck), wait(roomLimit))(w)
		if said := strings.Join(w.plan.Status.Warnings, "\n"); !strings.Contains(said, cause) {
			t.Errorf("the warnings lack %q: %s", cause, said)
		}
		if steps(podGone)(w); len(w.plan.Status.Warnings) > 0 {
			t.Errorf("after a check that %s, no pod waits, and yet: %q", cause, w.plan.Status.Warnings)
		}
	}
}

func TestAStreamOfRefusedPodsStartsFewChecks(t *testing.T) {
	w, checks := newWorld(t), map[string]bool{}
	steps(old, retune("new"), canaryPasses, podsReplaced, oursLeads, leaderPlaces)(w)
	w.rehearsed = func(job Rehearsal) *v1alpha1.Rehearsal {
		checks[job.Name] = true
		return safe
	}
	podWaits(w)
	for range 100 {
		steps(func(w *world) { w.Waiting[0].Latest = w.now }, wait(time.Second))(w)
	}
	if len(checks) < 2 || len(checks) > int(100*time.Second/checkGap) {
		t.Errorf("there were %d checks in 100 s, want at most one in %s", len(checks), checkGap)
	}
}
