package rollout

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestNext(t *testing.T) {
	runStories(t, map[string]story{
		"an edit starts a canary, and leaves the Deployment alone": {story: trying, want: onCanary},
		"a canary that places its probes is promoted":              {story: steps(trying, canaryPasses), want: rollingOut},
		"a leader that places its probes is confirmed":             {story: steps(leading, leaderPlaces), want: inEffect},
		"a typo keeps the serving revision": {
			story: steps(old, typo), want: outcome{Deployed: "old", Current: "old", Degraded: "InvalidConfig"}, says: "did you mean percentageOfNodesToScore? Revision",
		},
		"a node reboot is not a rollout": {story: steps(old, func(w *world) { w.Pods = w.Pods[:1] }, wait(ShortLimit-time.Second)), want: serving},
		"replicas that stay short degrade": {
			story: steps(old, func(w *world) { w.Pods = w.Pods[:1] }, wait(ShortLimit)),
			want:  outcome{Deployed: "old", Current: "old", Degraded: "ReplicasUnavailable"}, says: "1 of 2",
		},
		"scaling progresses without a canary": {
			story: steps(old, func(w *world) { w.Replicas = 3 }), want: outcome{Deployed: "old", Current: "old", Progressing: "RollingOut"},
		},

		"a crash rejects, in the scheduler's words": {
			story: steps(trying, canaryExits("I0101 12:00:00.000000       1 a.go:1] hello\nE0101 12:00:00.000000       1 run.go:72] \"command failed\" err=\"bad gate\"\n")),
			want:  refused, says: `code 1: "command failed" err="bad gate"`,
		},
		"a crash's words name the real profile, not the canary's": {
			story: steps(trying, func(w *world) {
				canaryExits("creating profile for scheduler name " + names.CanaryProfile(w.Config.Status.Rollout.Canary.ID, 0) + ": no such plugin")(w)
			}),
			want: refused, says: "scheduler name default-scheduler: no such plugin",
		},
		"a rejected revision is not tried again":         {story: steps(trying, canaryExits("boom"), wait(time.Hour)), want: refused},
		"fixing the spec clears a rejection":             {story: steps(trying, canaryExits("boom"), edit("old")), want: serving},
		"another policy tries a rejected revision again": {story: steps(trying, canaryExits("boom"), unchecked), want: onCanary},
		"a failed pull is retried later":                 {story: steps(trying, canaryWaits("ErrImagePull", "not found")), want: postponed, says: "not found"},
		"a retry stays degraded until it succeeds": {
			story: steps(trying, canaryWaits("ErrImagePull", ""), wait(firstRetry)),
			want:  outcome{Deployed: "old", Current: "old", Progressing: "Verifying", Degraded: "CanaryFailed", Canary: true, Retries: true},
		},
		"retries back off": {
			story: steps(trying, canaryWaits("ErrImagePull", ""), wait(firstRetry), canaryWaits("ErrImagePull", ""), wait(firstRetry)), want: postponed,
		},
		"a retry that succeeds clears the rejection": {
			story: steps(trying, canaryWaits("ErrImagePull", ""), wait(firstRetry), canaryPasses, podsReplaced, oursLeads, leaderPlaces), want: inEffect,
		},
		"an extender that is down is retried later": {
			story: steps(trying, canaryRuns(true), answers(true, failure, "dial tcp: connection refused")), want: postponed, says: "connection refused",
		},
		"a plugin's error is final":   {story: steps(trying, canaryRuns(true), answers(true, failure, "reading state: not found")), want: refused},
		"a silent canary is rejected": {story: steps(trying, canaryRuns(true), wait(silenceLimit)), want: postponed, says: "unanswered"},
		"a missing permission is quoted from the log": {
			story: steps(trying, canaryRuns(false), wait(logAfter), func(w *world) {
				w.Logs = map[string]string{w.canary().Name: "podgroups is forbidden: no such right\nwaiting"}
			}),
			want: postponed, says: "podgroups is forbidden",
		},
		"a refusal logged during an API server's restart is not quoted": {
			story: steps(trying, canaryRuns(false), wait(logAfter), func(w *world) {
				w.Logs, w.ConnectedAt = map[string]string{w.canary().Name: "nodes is forbidden"}, w.now.Add(time.Minute)
			}),
			want: onCanary,
		},
		"a canary without a node waits, and says why": {
			story: steps(trying, func(w *world) { w.refuseToPlace(w.canary(), noNode, "Insufficient cpu") }, wait(time.Hour)), want: stalled, says: "Insufficient cpu",
		},
		"a probe that admission denies waits, and says why": {
			story: steps(trying, denyProbes, canaryRuns(true), wait(time.Hour)),
			want:  stalled, says: "exceeded quota",
		},
		"an evicted canary is replaced": {story: steps(trying, evict), want: onCanary},
		"a canary whose node lost power is replaced": {
			story: steps(trying, func(w *world) {
				canaryExits("")(w)
				w.canary().Status.ContainerStatuses[0].State.Terminated.Reason = "Unknown"
			}),
			want: onCanary,
		},
		"no deadline counts the operator's absence": {
			story: steps(trying, canaryRuns(true), absent(time.Hour)), want: onCanary,
		},

		"no room for anyone only warns": {
			story: steps(trying, canaryRuns(true), noRoom, answers(false, noNode, "full"), podsReplaced, oursLeads, answers(false, noNode, "full")),
			want:  inEffect, says: "no serving scheduler did better",
		},
		"no room where the serving scheduler finds some rejects": {
			story: steps(trying, canaryRuns(true), noRoom, leaderPlaces, noRoom), want: refused, says: "which the serving scheduler can",
		},
		"a lease that changes hands meanwhile does not excuse it": {
			story: steps(trying, leaseHeldBy(""), canaryRuns(true), noRoom, wait(silenceLimit), oursLeads, leaderPlaces, noRoom), want: refused,
		},
		"room that comes free in between does not reject": {story: steps(trying, canaryRuns(true), noRoom, leaderPlaces, canaryPasses), want: rollingOut},
		"a comparison waits behind a backlog":             {story: steps(trying, canaryRuns(true), noRoom, waitWhile(time.Minute, busy)), want: onCanary},
		"Unverified skips the probes":                     {story: steps(old, unchecked, edit("new"), canaryRuns(true), podsReplaced, oursLeads), want: inEffect},
		"a lost leader's silence does not excuse a canary": {
			story: steps(trying, canaryRuns(true), noRoom, wait(time.Second), freeze(time.Minute), freeze(80*time.Second), oursLeads, leaderPlaces, noRoom), want: refused,
		},
		"a standby's own profile is not compared with a busy stock scheduler": {
			story: steps(stock, promoted("old", "gpu"), edit("new", "gpu"), canaryRuns(true), busy, noRoom, func(w *world) {
				for _, pod := range w.pods(names.RoleProbe) {
					if pod.Spec.SchedulerName == corev1.DefaultSchedulerName {
						w.refuseToPlace(pod, noNode, "full")
					}
				}
			}),
			want: rollingOut,
		},

		"an ignorable extender that times out twice is retried later": {
			story: steps(extended(`"filterVerb":"f","ignorable":true`), takes(5*time.Second), takes(5*time.Second)), want: postponed, says: "httpTimeout of 5s",
		},
		"a scoring extender that times out twice is retried later": {
			story: steps(extended(`"prioritizeVerb":"p","weight":1,"httpTimeout":"8s"`), takes(8*time.Second), takes(8*time.Second)), want: postponed, says: "httpTimeout of 8s",
		},
		"one slow answer is borne":                  {story: steps(extended(`"filterVerb":"f","ignorable":true`), takes(5*time.Second), takes(0)), want: rollingOut},
		"an answer within the timeout is an answer": {story: steps(extended(`"filterVerb":"f","ignorable":true,"httpTimeout":"20s"`), takes(19*time.Second)), want: rollingOut},
		"a short timeout is not told from rounding": {story: steps(extended(`"filterVerb":"f","ignorable":true,"httpTimeout":"1s"`), takes(2*time.Second)), want: rollingOut},
		"an extender that must answer has answered": {story: steps(extended(`"filterVerb":"f"`), takes(20*time.Second)), want: rollingOut},
		"the canary's start is not held against it": {
			story: steps(old, editTo("new", `{"extenders":[{"urlPrefix":"https://extender.example","filterVerb":"f","ignorable":true}]}`), wait(time.Minute), canaryPasses),
			want:  rollingOut,
		},

		"one exit during a promotion is borne":        {story: steps(trying, canaryPasses, surge, lastPodExits(0, "killed")), want: rollingOut},
		"a second exit during a promotion rolls back": {story: steps(leading, lastPodExits(1, "panic: oh\ngoroutine 1")), want: returning, says: "panic: oh"},
		"a rollback ends with the old pods": {
			story: steps(leading, lastPodExits(1, "boom"), podsReplaced), want: outcome{Deployed: "old", Current: "old", Degraded: "RolledBack"},
		},
		"pods that never turn ready roll back": {
			story: steps(trying, canaryPasses, surge, wait(readyLimit)),
			want:  outcome{Deployed: "old", Current: "old", Progressing: "RollingOut", Degraded: "RolledBack", Retries: true}, says: "not ready",
		},
		"a leader that hangs rolls back":                                {story: steps(leading, wait(silenceLimit)), want: returning, says: "attempted no pod"},
		"a leader behind a backlog is not rolled back":                  {story: steps(leading, waitWhile(time.Minute, busy)), want: rollingOut},
		"a lease left unheld rolls back":                                {story: steps(old, promoted("new"), leaseHeldBy(""), wait(time.Minute)), want: returning, says: "unheld"},
		"an early crash loop rolls back":                                {story: steps(old, served("new"), wait(time.Minute), lastPodExits(2, "boom")), want: returning},
		"a late crash loop is not the edit's doing":                     {story: steps(old, served("new"), wait(probation), lastPodExits(2, "boom")), want: inEffect},
		"exits in an outage of the API server are not the edit's doing": {story: steps(old, served("new"), lastPodExits(5, "Leaderelection lost")), want: inEffect},
		"pods that have only just become ready again get time to take the lease": {
			story: steps(old, promoted("new"), leaseHeldBy(""), func(w *world) {
				w.now = w.now.Add(time.Minute)
				for _, pod := range w.Pods {
					for i := range pod.Status.Conditions {
						pod.Status.Conditions[i].LastTransitionTime = metav1.NewTime(w.now)
					}
				}
			}),
			want: rollingOut,
		},
		"a first revision that hangs is taken away, so that another scheduler can lead": {
			story: steps(promoted("old"), oursLeads, wait(silenceLimit)), want: outcome{Degraded: "RolledBack", Retries: true},
		},

		"one bad pod does not take the only scheduler away": {
			story: steps(promoted("old"), oursLeads, lastPodExits(5, "boom"), leaderPlaces), want: serving,
		},
		"a first revision that leads is confirmed before it is replaced": {
			story: steps(promoted("old"), oursLeads, edit("new"), canaryPasses), want: outcome{Deployed: "old", Progressing: "Verifying"}, says: "one to return to",
		},
		"a bad second edit returns to the first revision": {
			story: steps(promoted("old"), oursLeads, edit("new"), canaryPasses, leaderPlaces, surge, lastPodExits(1, "boom")), want: returning,
		},
		"running out of memory is final, whatever was logged before": {
			story: steps(leading, func(w *world) {
				lastPodExits(1, "E0101 12:00:00.000000       1 a.go:1] dial tcp: i/o timeout")(w)
				w.pods(names.RoleScheduler)[1].Status.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled"
			}),
			want: returning, says: "(OOMKilled).",
		},
		"a rollback to a revision whose canary had failed clears that": {
			story: steps(old, served("new"), edit("old"), canaryWaits("ErrImagePull", ""), lastPodExits(2, "boom"), podsReplaced, oursLeads), want: serving,
		},
		"a crash loop is final, since a retry would pass again": {story: steps(old, served("new"), lastPodExits(2, "timeout")), want: returning},
		"scaling does not hide a crash loop": {
			story: steps(old, served("new"), func(w *world) { w.Replicas = 3 }, lastPodExits(2, "boom")), want: returning,
		},
		"exits from before the rollout do not count": {
			story: steps(leading, func(w *world) {
				lastPodExits(7, "killed")(w)
				w.pods(names.RoleScheduler)[1].Status.ContainerStatuses[0].State.Terminated.StartedAt = metav1.NewTime(w.now.Add(-time.Hour))
			}),
			want: rollingOut,
		},
		"a promotion that admission refuses is rolled back, in its words": {
			story: steps(trying, canaryPasses, func(w *world) {
				w.Refusals = map[string]error{"Deployment/scheduler-cluster": errors.New("denied by policy")}
			}, wait(stepLimit)),
			want: outcome{Deployed: "old", Current: "old", Degraded: "RolledBack", Retries: true}, says: "denied by policy",
		},
		"a rollback restores the replicas": {
			story: steps(old, func(w *world) { w.Replicas = 5; edit("new")(w) }, canaryPasses, surge, lastPodExits(1, "boom")), want: returning, says: "2 of 2",
		},
		"a rollback that cannot end says who leads": {
			story: steps(leading, wait(silenceLimit), wait(stepLimit)), want: outcome{Deployed: "old", Current: "old", Degraded: "RolledBack"}, says: "still leads",
		},
		"a leader whose probes are denied is confirmed in the end, with a warning": {
			story: steps(leading, denyProbes, wait(stepLimit)), want: inEffect, says: "could not be offered",
		},
		"a canary that nodes keep refusing is postponed": {story: steps(trying, evict, evict, evict), want: postponed, says: "DiskPressure"},
		"an edit to IfAlone does not stop an active primary": {
			story: steps(old, func(w *world) { w.StockOperator = true }, ifAlone), want: outcome{Deployed: "old", Current: "old", Degraded: "RemovalHeld"},
		},
		"the stock operator's arrival stops a primary with IfAlone": {story: steps(old, ifAlone, func(w *world) { w.StockOperator = true }, podsGone), says: "IfAlone"},

		"a newer edit replaces the canary":                 {story: steps(trying, edit("newer"), wait(canaryGap), canaryPasses), want: outcome{Deployed: "newer", Current: "old", Progressing: "RollingOut"}},
		"a newer edit replaces a promotion, once verified": {story: steps(trying, canaryPasses, served("newer")), want: outcome{Deployed: "newer", Current: "newer"}},
		"undoing an edit needs no canary":                  {story: steps(leading, edit("old")), want: outcome{Deployed: "old", Current: "old", Progressing: "RollingOut"}},

		"beside a leading stock scheduler it stands by": {story: standing, want: serving, says: "LeaseHeldByOtherScheduler"},
		"a revision on standby is confirmed on first leading": {
			story: steps(standing, oursLeads), want: outcome{Deployed: "old", Current: "old", Progressing: "RollingOut"}, says: "Confirming",
		},
		"a change of the stock leader is no rollout": {story: steps(standing, leaseHeldBy(""), wait(handoverLimit-time.Second)), want: serving},
		"a lease that stays free is ours to take": {
			story: steps(standing, leaseHeldBy(""), wait(handoverLimit)), want: outcome{Deployed: "old", Current: "old", Progressing: "RollingOut"}, says: "Confirming",
		},
		"a scheduler without a lease keeps the primary off": {
			story: steps(edit("old"), leaderPlaces, canaryPasses, wait(lookAgainAfter), leaderPlaces, wait(lookAgainAfter+aloneAfter)), says: "OtherSchedulerWithoutLease",
		},
		"the primary starts once a scheduler without a lease has been silent for long": {
			story: steps(edit("old"), leaderPlaces, canaryPasses, wait(lookAgainAfter), wait(silenceLimit)), want: outcome{Deployed: "old", Progressing: "RollingOut"},
		},
		"IfAlone runs no pods beside OpenShift's operator": {
			story: steps(func(w *world) {
				w.Config.Spec.Takeover, w.StockOperator = v1alpha1.TakeoverIfAlone, true
				edit("old")(w)
			}), says: "IfAlone",
		},

		"a profile that another config holds is refused": {
			story: steps(old, otherHolds("batch"), edit("new", "batch")),
			want:  outcome{Deployed: "old", Current: "old", Degraded: "ProfileConflict"}, says: "Config other provides profile batch",
		},
		"no rollback takes back a profile that has moved": {
			story: steps(served("old", "batch"), served("new"), otherHolds("batch"), lastPodExits(2, "boom")), want: inEffect,
		},

		"removing an active primary is held":                    {story: steps(old, removal), want: outcome{Deployed: "old", Current: "old", Degraded: "RemovalHeld"}},
		"removing a primary is held between two of its leaders": {story: steps(old, leaseHeldBy(""), removal), want: outcome{Deployed: "old", Current: "old", Degraded: "RemovalHeld"}},
		"a confirmed removal goes ahead": {
			story: steps(old, removal, func(w *world) { w.Config.Annotations = map[string]string{v1alpha1.ConfirmRemovalAnnotation: "true"} }),
			want:  outcome{Progressing: "Removing"},
		},
		"a primary that stands by is removed at once": {story: steps(standing, removal, podsGone), says: "removed"},
		"a wiped status does not stop the pods":       {story: steps(old, wipe), want: serving},
	})
}

func TestDeploymentFollowsOnlyAStoredStatus(t *testing.T) {
	w := newWorld(t)
	steps(served("old"), edit("new"), canaryRuns(true))(w)
	answers(true, "", "")(w)

	plan := Next(w.Seen, w.now, Sentences)
	if plan.Status.Rollout.Promotion == nil || w.names[plan.Serving.ID] != "old" {
		t.Errorf("the deciding sync has promotion %v and serves %q; want a promotion, and still old", plan.Status.Rollout.Promotion, w.names[plan.Serving.ID])
	}
}

func TestTenConfirmedRevisionsOutliveAnyRejections(t *testing.T) {
	w := newWorld(t)
	var want []string
	for i := range 12 {
		served(fmt.Sprintf("good-%02d", i))(w)
		want = append(want, fmt.Sprintf("good-%02d", i))
	}
	for i := range 20 {
		steps(edit(fmt.Sprintf("bad-%d", i)), canaryExits("boom"))(w)
	}
	var kept []string
	for _, revision := range w.plan.Revisions {
		kept = append(kept, w.names[revision.ID])
	}
	slices.Sort(kept)
	if diff := cmp.Diff(want[2:], kept); diff != "" {
		t.Errorf("kept revisions (-want +got):\n%s", diff)
	}
}

func TestADroppedProfileIsClaimedUntilItsLastPodIsGone(t *testing.T) {
	w := newWorld(t)
	served("old", "batch")(w)
	leaving := w.pods(names.RoleScheduler)[0]
	served("new")(w)
	leaving.DeletionTimestamp = ptr.To(metav1.NewTime(w.now))

	steps(func(w *world) { w.Pods = append(w.Pods, leaving) })(w)
	if diff := cmp.Diff([]string{"batch", "default-scheduler"}, w.plan.Claim.Holds); diff != "" {
		t.Errorf("claims while the pod terminates (-want +got):\n%s", diff)
	}
	steps(func(w *world) { w.Pods = w.Pods[:2] })(w)
	if diff := cmp.Diff([]string{"default-scheduler"}, w.plan.Claim.Holds); diff != "" {
		t.Errorf("claims afterwards (-want +got):\n%s", diff)
	}
}

func TestHolderExited(t *testing.T) {
	const ms = time.Millisecond
	tests := map[string]struct {
		// acquired and renewed are measured from the exit's finishedAt.
		acquired, renewed time.Duration
		running, want     bool
		// restarted, unless zero, is when the next container started.
		restarted time.Duration
	}{
		"the holder exited":                            {acquired: -time.Hour, renewed: -500 * ms, want: true},
		"it renewed within the truncated second":       {acquired: -time.Hour, renewed: 900 * ms, want: true},
		"somebody renewed after the exit":              {acquired: -time.Hour, renewed: 1100 * ms},
		"the restarted container has taken the lease":  {acquired: 800 * ms, renewed: 800 * ms},
		"it exited in the second in which it acquired": {acquired: 200 * ms, renewed: 200 * ms, restarted: time.Second, want: true},
		"the restarted container leads, and is frozen": {acquired: 1500 * ms, renewed: 1500 * ms, restarted: time.Second},
		"a frozen holder has not exited, and keeps it": {acquired: -time.Hour, renewed: -time.Minute, running: true},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w, pod := newWorld(t), &corev1.Pod{}
			if w.setContainer(pod, w.exited(0, "")); test.running {
				w.setContainer(pod, w.running(false))
			}
			if test.restarted != 0 {
				next := w.running(true)
				next.State.Running.StartedAt.Time, next.LastTerminationState = w.now.Add(test.restarted), w.exited(0, "").State
				w.setContainer(pod, next)
			}
			lease := &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
				AcquireTime: ptr.To(metav1.NewMicroTime(w.now.Add(test.acquired))),
				RenewTime:   ptr.To(metav1.NewMicroTime(w.now.Add(test.renewed))),
			}}
			if got := holderExited(lease, pod); got != test.want {
				t.Errorf("holderExited = %t, want %t", got, test.want)
			}
		})
	}
}

func TestOnlyARollbackFromAHangIsUrgent(t *testing.T) {
	for name, test := range map[string]struct {
		failure change
		want    bool
	}{"a hang": {wait(silenceLimit), true}, "a crash": {lastPodExits(1, "boom"), false}} {
		w := newWorld(t)
		steps(served("old"), promoted("new"), oursLeads, test.failure)(w)
		if w.plan.Urgent != test.want || w.names[w.plan.Serving.ID] != "old" {
			t.Errorf("after %s, urgent = %t and %s is deployed; want %t and old", name, w.plan.Urgent, w.names[w.plan.Serving.ID], test.want)
		}
	}
}
