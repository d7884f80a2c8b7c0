package rollout

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

var (
	broken = &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalInconclusive, Error: "boom"}

	ends    = steps(podsReplaced, oursLeads, leaderPlaces)
	doubted = steps(old, rehearsalsFind(unfinished), retune("new"), canaryPasses)
	held    = outcome{Deployed: "old", Current: "old", Degraded: "RehearsalInconclusive", Retries: true}
)

func notCovering(workload string) *v1alpha1.Rehearsal {
	return &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalInconclusive, Pods: 9, RehearsedPods: 8, NotCovered: workload + ": it has a claim", NotCoveredWorkloads: []string{workload}}
}

func approve(w *world) {
	w.Config.Annotations = map[string]string{v1alpha1.ApprovedRevisionAnnotation: w.Requested.ID}
}

// upgraded gives the spec a new revision, as a new release's image does.
func upgraded(name string) change {
	return func(w *world) {
		env := revisions.Offline(releasedVersion)
		env.Image, env.ImageVersion = "release.example/scheduler:next", version.MustParseGeneric(w.Default.Version)
		w.Requested, w.Problems = revisions.Compile(w.Config, env)
		w.names[w.Requested.ID], w.Revisions[w.Requested.ID] = name, w.Requested
	}
}

func TestAnEditThatIsNotShownSafeIsHeld(t *testing.T) {
	open := steps(old, rehearsalsStall, retune("new"), canaryPasses)
	runStories(t, map[string]story{
		"no room":       {story: steps(open, wait(roomLimit)), want: held, says: "is held: it was not rehearsed, because the rehearsal's pod got no node"},
		"out of memory": {story: steps(open, rehearsalTells(RehearsalNews{Trouble: "out of memory"})), want: held, says: "out of memory"},
		"a hang":        {story: steps(open, rehearsalTells(RehearsalNews{}), wait(rehearsalLimit)), want: held, says: "no result after"},
		"a deleted pod": {story: steps(open, func(w *world) { w.rehearsal().Name = "gone" }), want: held, says: "the rehearsal's pod was deleted"},
		"a quota": {
			story: steps(old, rehearsalsStall, admission(names.RoleRehearsal, func(*corev1.Pod) error { return errors.New("quota") }), retune("new"), canaryPasses, wait(excuseAfter)),
			want:  held, says: "cannot be created: quota",
		},
		"too little time":                {story: doubted, want: held, says: "after 3 of 9 pods"},
		"a pod that cannot be rehearsed": {story: steps(old, rehearsalsFind(notCovering("a/Job/b")), retune("new"), canaryPasses), want: held, says: "a/Job/b"},
		"again on a retry":               {story: steps(doubted, wait(firstRetry), canaryPasses), want: held, says: "run 'kube-scheduler-operator approve'"},
		"after a restore":                {story: steps(doubted, wipe), want: held},
		"after it was undone":            {story: steps(doubted, edit("old"), wait(canaryGap), retune("new"), canaryPasses), want: held},
		"with another revision's approval": {
			story: steps(old, rehearsalsFind(unfinished), retune("other"), approve, wait(canaryGap), retune("new"), wait(canaryGap), canaryPasses), want: held,
		},
		"after an approved one": {
			story: steps(rehearsalsFind(unfinished), stock, retune("old"), approve, canaryPasses, ends, retune("new"), canaryPasses), want: held,
		},
		"an upgrade whose rehearsal cannot run": {story: steps(old, rehearsalsFind(broken), upgraded("new"), canaryPasses), want: held},
		"an edit that comes with an upgrade":    {story: steps(old, rehearsalsFind(notCovering("a/Job/b")), func(w *world) { retune("x")(w); upgraded("new")(w) }, canaryPasses), want: held},
		"a first primary beside the stock scheduler": {
			story: steps(stock, rehearsalsFind(unfinished), retune("old"), canaryPasses), want: outcome{Degraded: "RehearsalInconclusive", Retries: true},
		},
		"a first primary beside a scheduler without a lease": {
			story: steps(rehearsalsFind(unfinished), retune("old"), canaryPasses, leaderPlaces), want: outcome{Degraded: "RehearsalInconclusive", Retries: true},
		},
	})
}

func TestNobodyIsLockedOut(t *testing.T) {
	var (
		// In unproven, "new" has served without a verdict, and "old" is back.
		unproven   = steps(doubted, approve, canaryPasses, ends, func(w *world) { w.Config.Annotations = nil }, edit("old"), canaryPasses, ends)
		harmful    = steps(old, rehearsalsFind(harm), retune("new"), canaryPasses)
		stockStops = leaseHeldBy("")
	)
	runStories(t, map[string]story{
		"a retry that is Safe ends the hold": {story: steps(doubted, rehearsalsFind(safe), wait(firstRetry), canaryPasses), want: rollingOut},
		"Warn ends the hold":                 {story: steps(doubted, policy(v1alpha1.RehearsalPolicyWarn), canaryPasses, ends), want: inEffect, says: "after 3 of 9 pods"},
		"approval ends the hold":             {story: steps(doubted, approve, canaryPasses, ends), want: inEffect, says: "approved, although its rehearsal ran out of time"},
		"approval ends a rejection":          {story: steps(harmful, approve, canaryPasses, ends), want: inEffect, says: "infra/DaemonSet/cni"},
		"approval does not wait for a rehearsal": {
			story: steps(old, rehearsalsStall, retune("new"), canaryPasses, approve, ends), want: inEffect, says: "approved, although it was not rehearsed",
		},
		"doubt does not hold a return": {story: steps(unproven, retune("new"), canaryPasses, ends), want: inEffect, says: "a return to what had served"},
		"nor one to a spec after an upgrade": {
			story: steps(old, retune("other"), canaryPasses, ends, upgraded("other"), canaryPasses, ends, rehearsalsFind(broken),
				func(w *world) { edit("old")(w); upgraded("new")(w) }, canaryPasses, ends),
			want: inEffect, says: "a return to what had served",
		},
		"a revision that an earlier release stored is not rehearsed": {
			story: steps(unproven, func(w *world) {
				for i := range w.Config.Status.History {
					w.Config.Status.History[i].Unproven = false
				}
			}, rehearsalsFind(harm), retune("new"), canaryPasses, ends),
			want: inEffect,
		},
		"a pod that cannot be rehearsed does not hold an upgrade": {
			story: steps(old, rehearsalsFind(notCovering("a/Job/b")), upgraded("new"), canaryPasses, ends), want: inEffect, says: "only follows the cluster",
		},
		"too many pods do not hold an upgrade": {story: steps(old, rehearsalsFind(unfinished), upgraded("new"), canaryPasses, ends), want: inEffect},
		"doubt does not hold a cluster's only scheduler": {
			story: steps(rehearsalsFind(broken), retune("old"), canaryPasses, wait(aloneAfter), ends), want: serving, says: "the cluster had no scheduler",
		},
		"nor does harm": {story: steps(rehearsalsFind(harm), retune("old"), canaryPasses, wait(aloneAfter), ends), want: serving, says: "infra/DaemonSet/cni"},
		"a rejected first primary starts once the stock scheduler is gone for good": {
			story: steps(stock, rehearsalsFind(harm), retune("old"), canaryPasses, stockStops, wait(ShortLimit), canaryPasses, wait(aloneAfter), ends), want: serving,
		},
	})
}

func TestWhatApprovalAndExcusesDoNotCover(t *testing.T) {
	var (
		unproven = steps(doubted, approve, canaryPasses, ends, func(w *world) { w.Config.Annotations = nil })
		undo     = steps(edit("old"), canaryPasses, ends, wait(time.Second), rehearsalsFind(harm))
		redeploy = func(w *world) { editTo("newer", string(w.Config.Spec.KubeSchedulerConfig.Raw))(w) }
		stopped  = outcome{Deployed: "old", Current: "old", Degraded: "RehearsalFailed"}
	)
	runStories(t, map[string]story{
		"a canary that crashes":                {story: steps(doubted, approve, canaryExits("boom")), want: refused},
		"a leader that hangs":                  {story: steps(doubted, approve, canaryPasses, podsReplaced, oursLeads, wait(silenceLimit)), want: returning},
		"harm in a return that was never Safe": {story: steps(unproven, undo, retune("new"), canaryPasses), want: stopped},
		"the same after a restore":             {story: steps(unproven, undo, wipe, retune("new"), canaryPasses), want: stopped},
		"the same after a mere redeployment":   {story: steps(unproven, redeploy, canaryPasses, ends, undo, func(w *world) { retune("new")(w); redeploy(w) }, canaryPasses), want: stopped},
		"harm in an upgrade":                   {story: steps(old, rehearsalsFind(harm), upgraded("new"), canaryPasses), want: stopped},
		"harm while the stock scheduler restarts": {
			story: steps(stock, rehearsalsFind(harm), retune("old"), canaryPasses, leaseHeldBy(""), wait(time.Minute)), want: outcome{Degraded: "RehearsalFailed"},
		},
	})
}

func TestOnlyARehearsalOfTheHarmedWorkloadErasesHarm(t *testing.T) {
	named := harm.DeepCopy()
	named.HarmedWorkloads = 1
	retried := func(first, second *v1alpha1.Rehearsal) change {
		nodesAre := func(digest string) change { return func(w *world) { w.NodesDigest = digest } }
		return steps(old, nodesAre("a"), rehearsalsFind(first), upgraded("new"), canaryPasses, nodesAre("b"), rehearsalsFind(second), wait(firstRetry), canaryPasses)
	}
	stands := outcome{Deployed: "old", Current: "old", Degraded: "RehearsalFailed", Retries: true}
	runStories(t, map[string]story{
		"it is not covered":            {story: retried(named, notCovering("infra/DaemonSet/cni")), want: stands, says: "an earlier rehearsal found harm"},
		"another one is not covered":   {story: retried(named, notCovering("a/Job/b")), want: rollingOut},
		"not all the harm had a name":  {story: retried(harm, notCovering("a/Job/b")), want: stands},
		"it is covered on a later try": {story: steps(retried(named, broken), rehearsalsFind(notCovering("a/Job/b")), wait(2*firstRetry), canaryPasses), want: rollingOut},
	})
}

func TestTheHistorySaysHowARevisionGotThrough(t *testing.T) {
	type entry struct {
		outcome            v1alpha1.Outcome
		approved, unproven bool
	}
	for name, test := range map[string]struct {
		story change
		want  entry
	}{
		"Safe":     {steps(old, retune("new"), canaryPasses, ends), entry{v1alpha1.OutcomeConfirmed, false, false}},
		"held":     {doubted, entry{v1alpha1.OutcomeHeld, false, false}},
		"approved": {steps(doubted, approve, canaryPasses, ends), entry{v1alpha1.OutcomeConfirmed, true, true}},
		"skipped":  {steps(old, policy(v1alpha1.RehearsalPolicySkip), retune("new"), canaryPasses, ends), entry{v1alpha1.OutcomeConfirmed, false, true}},
		"approved as a standby, and then leading": {
			steps(stock, rehearsalsFind(harm), retune("new"), canaryPasses, approve, canaryPasses, podsReplaced, oursLeads, leaderPlaces),
			entry{v1alpha1.OutcomeConfirmed, true, true},
		},
	} {
		w := newWorld(t)
		test.story(w)
		if last := w.plan.Status.History[0]; (entry{last.Outcome, last.Approved, last.Unproven}) != test.want {
			t.Errorf("%s: got %+v, want %+v", name, last, test.want)
		}
	}
}

func TestAStandbyIsRehearsedEachDay(t *testing.T) {
	var (
		waiting = steps(stock, retune("old"), canaryPasses, podsReplaced)
		finds   = func(result *v1alpha1.Rehearsal, after time.Duration) change {
			return steps(rehearsalsFind(result), absent(after-time.Minute), wait(time.Minute))
		}
		harmful = steps(waiting, finds(harm, standbyPeriod))
	)
	for name, test := range map[string]struct {
		story      change
		want, says string
	}{
		"not before a day is over":         {story: steps(waiting, finds(harm, standbyPeriod-time.Second))},
		"harm is reported":                 {story: harmful, want: "False", says: "infra/DaemonSet/cni"},
		"also on the second day":           {story: steps(waiting, finds(safe, standbyPeriod), finds(harm, standbyPeriod)), want: "False"},
		"doubt is not Safe":                {story: steps(waiting, finds(broken, standbyPeriod)), want: "Unknown", says: "boom"},
		"doubt does not erase harm":        {story: steps(harmful, finds(broken, standbyRetry)), want: "False"},
		"Safe does":                        {story: steps(harmful, finds(safe, standbyRetry)), want: "True"},
		"harm does not block the takeover": {story: steps(harmful, oursLeads, leaderPlaces)},
		"a new revision starts afresh":     {story: steps(harmful, rehearsalsFind(safe), retune("new"), canaryPasses, podsReplaced)},
		"the default preset needs none":    {story: steps(standing, finds(harm, standbyPeriod))},
		"nor does a revision that leads":   {story: steps(waiting, oursLeads, leaderPlaces, finds(harm, standbyPeriod))},
		"Skip rehearses no standby either": {story: steps(waiting, policy(v1alpha1.RehearsalPolicySkip), finds(harm, standbyPeriod))},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.story(w)
			got, o := Condition(&w.plan.Status, v1alpha1.ConditionSafeToTakeOver), w.outcome()
			if string(got.Status) != test.want || !strings.Contains(got.Message, test.says) || o.Current == "" || o != (outcome{Deployed: o.Current, Current: o.Current}) {
				t.Errorf("got %+v and %+v, want %q with %q, and a revision at rest", got, o, test.want, test.says)
			}
		})
	}
}

func TestASecondarysFirstRevisionIsRehearsedOnlyIfPodsNameIt(t *testing.T) {
	first := func(unused bool, result *v1alpha1.Rehearsal) change {
		return steps(func(w *world) {
			w.Config.Name, w.ProfilesUnused = "batch", unused
			rehearsalsFind(result)(w)
			retune("old")(w)
		}, canaryPasses)
	}
	runStories(t, map[string]story{
		"a rule that is saved a moment later": {
			story: steps(first(true, harm), wait(time.Second), func(w *world) { w.ProfilesUnused = false }), want: outcome{Degraded: "RehearsalFailed"},
		},
		"no pod":       {story: steps(first(true, harm), wait(recheck)), want: outcome{Deployed: "old", Progressing: "RollingOut"}},
		"a safe pod":   {story: first(false, safe), want: outcome{Deployed: "old", Progressing: "RollingOut"}},
		"a harmed pod": {story: first(false, harm), want: outcome{Degraded: "RehearsalFailed"}},
		"doubt":        {story: first(false, broken), want: outcome{Degraded: "RehearsalInconclusive", Retries: true}, says: "approve batch'"},
	})
}

func TestAProfileStaysUntilItsTakerIsVerified(t *testing.T) {
	giver, taker := newSecondaries(t, "a")[0], newSimulation(t)
	taker.Config.Name = "taker"
	all := secondaries{giver, taker}
	giver.rehearsed = func(job Rehearsal) *v1alpha1.Rehearsal {
		if slices.Contains(job.Elsewhere, "a") {
			return safe
		}
		return harm
	}
	result := harm
	taker.rehearsed = func(job Rehearsal) *v1alpha1.Rehearsal {
		if job.BaselineOf != giver.Config.Name || giver.names[job.Baseline.ID] != "old" {
			t.Errorf("the taker is compared with revision %s of %q", job.Baseline.ID, job.BaselineOf)
		}
		return result
	}
	taker.Others[giver.Config.Name] = giver.plan.Claim
	takes := func(name string) { editTo(name, `{"parallelism":3,"profiles":[{"schedulerName":"a"}]}`)(taker.world) }
	secondaries{giver}.ask("new", "c")
	takes("new")
	if got, want := all.run(t), []string{"[a]RehearsalFailed", "[]RehearsalFailed"}; !slices.Equal(got, want) {
		t.Fatalf("with a harmful taker the configs are %q, want %q", got, want)
	}
	result = safe
	takes("fixed")
	if got, want := all.run(t), []string{"[c]", "[a]"}; !slices.Equal(got, want) {
		t.Errorf("with the taker fixed the configs are %q, want %q", got, want)
	}
}

func TestOnlyAHarmfulDropWaitsForATaker(t *testing.T) {
	drops := func(result *v1alpha1.Rehearsal) change {
		return steps(func(w *world) {
			w.rehearsed = func(job Rehearsal) *v1alpha1.Rehearsal {
				if slices.Contains(job.Elsewhere, "a") {
					return safe
				}
				return result
			}
			editTo("new", `{"profiles":[{"schedulerName":"c"}]}`)(w)
		}, canaryPasses)
	}
	taker := func(w *world) { w.Others["taker"] = Claim{Wants: []string{"a"}, Proved: true} }
	for name, test := range map[string]struct {
		story              change
		deployed, degraded string
	}{
		"no pod needs the profile":  {drops(safe), "new", ""},
		"a taker may still come":    {drops(harm), "old", ""},
		"it is saved a moment late": {steps(drops(harm), wait(recheck), taker), "new", ""},
		"none comes":                {steps(drops(harm), wait(takerGrace)), "old", "RehearsalFailed"},
	} {
		t.Run(name, func(t *testing.T) {
			giver := newSecondaries(t, "a")[0]
			steps(test.story)(giver.world)
			if got := giver.outcome(); got.Deployed != test.deployed || got.Degraded != test.degraded {
				t.Errorf("the outcome is %+v, want %q deployed and the reason %q", got, test.deployed, test.degraded)
			}
		})
	}
}
