package rollout

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const (
	repelled = "0/3 nodes are available: 3 node(s) didn't satisfy existing pods anti-affinity rules"
	full     = "0/3 nodes are available: 3 Too many pods"
	excluded = "0/3 nodes are available: 3 node(s) didn't match scheduler-enforced node affinity"
)

func canarySays(words string) change { return steps(canaryRuns(true), answers(true, noNode, words)) }
func leaderSays(words string) change { return answers(false, noNode, words) }

func TestNoDoubtCountsAsAPass(t *testing.T) {
	runStories(t, map[string]story{
		"a user's anti-affinity does not excuse a revision that excludes every node": {
			story: steps(trying, canarySays(excluded), leaderSays(repelled), canarySays(excluded)), want: postponed, says: "only other pods keep",
		},
		"full nodes do not excuse a revision that excludes every node": {story: steps(trying, canarySays(excluded), leaderSays(full), canarySays(excluded)), want: postponed},
		"anti-affinity does not hide an extender that refuses every node": {
			story: steps(trying, canarySays(repelled), leaderSays(repelled), wait(canaryGap), canarySays("3 refused by extender"), leaderSays(repelled), canarySays("3 refused by extender")),
			want:  postponed, says: "refused by extender",
		},
		"probes that nobody places do not pass an edit whose rehearsal cannot tell": {
			story: steps(old, rehearsalsFind(unfinished), retune("new"), canarySays(excluded), leaderSays(excluded)), want: held,
		},
		"an edit that keeps to full nodes is rejected while others have room": {story: steps(trying, canarySays(full), leaderPlaces, canarySays(full)), want: refused},
		"a leader that hangs does not excuse a revision that places nothing": {
			story: steps(trying, canarySays(excluded), wait(silenceLimit)), want: postponed, says: "does not show whether it can",
		},
		"probes that a webhook gives to the serving scheduler prove nothing": {
			story: steps(old, redirectProbes, edit("new")), want: postponed, says: "schedulerName to default-scheduler",
		},
		"probes that a webhook gives a node prove nothing": {
			story: steps(old, admission(names.RoleProbe, func(pod *corev1.Pod) error { pod.Spec.NodeName = "a"; return nil }), edit("new")), want: postponed, says: "nodeName to a",
		},
	})
}

func TestTroubleWithProbesDoesNotStopAnEditThatOtherEvidenceClears(t *testing.T) {
	runStories(t, map[string]story{
		"a good edit gets past a user's anti-affinity, with a warning": {
			story: steps(trying, canarySays(repelled), leaderSays(repelled), wait(canaryGap), canaryPasses, podsReplaced, oursLeads, leaderSays(repelled)),
			want:  inEffect, says: "ran without the filters",
		},
		"an edit goes through for a pool that was empty before": {story: steps(trying, canarySays(excluded), leaderSays(excluded)), want: rollingOut},
		"the edit goes on once that webhook is gone":            {story: steps(old, redirectProbes, edit("new"), admitAll, wait(firstRetry), canaryPasses, podsReplaced, oursLeads, leaderPlaces), want: inEffect},
		"probes that a full node's kubelet refuses have been placed all the same": {
			story: steps(trying, canaryRuns(true), func(w *world) {
				for _, probe := range w.pods(names.RoleProbe) {
					kubeletRefuses(probe)
				}
			}),
			want: rollingOut,
		},
	})
}

func TestTheWayBack(t *testing.T) {
	two := steps(old, served("new"))
	back := outcome{Deployed: "old", Current: "new", Progressing: "RollingOut"}
	lose := func(w *world) {
		delete(w.Revisions, w.Config.Status.CurrentRevision)
		w.Deployment, w.Pods, w.Recorded = nil, nil, nil
	}
	runStories(t, map[string]story{
		"a return needs no canary where probes are redirected": {story: steps(two, redirectProbes, edit("old")), want: back},
		"a return needs no canary where probes are denied":     {story: steps(two, denyProbes, edit("old"), canaryRuns(true), wait(excuseAfter)), want: back},
		"a return without a canary says so": {
			story: steps(two, denyCanaries, edit("old"), wait(excuseAfter), podsReplaced, oursLeads, leaderPlaces), want: serving, says: "without a canary; its canary cannot be created",
		},
		"a return whose canary crashes is rejected": {story: steps(two, edit("old"), canaryExits("boom")), want: outcome{Deployed: "new", Current: "new", Degraded: "CanaryFailed"}},
		"a refused Role is not blamed on a new edit": {
			story: steps(trying, refuseRole, canaryRuns(true), wait(time.Hour)),
			want:  outcome{Deployed: "old", Current: "old", Progressing: "Verifying", Degraded: "SyncFailed", Canary: true}, says: "permission to hold its lease: denied",
		},
		"a child that cannot be deleted only warns": {
			story: steps(old, func(w *world) { w.Undeleted = map[string]error{"Pod/a": errors.New("deleting Pod a: denied")} }, served("new")), want: inEffect, says: "deleting Pod a",
		},
		"a wiped status keeps the revision to return to":    {story: steps(two, wipe, lastPodExits(2, "boom")), want: returning},
		"a status wiped in a promotion does not confirm it": {story: steps(leading, wipe, wait(silenceLimit)), want: returning},
		"a revision without ready pods is not said to serve": {
			story: steps(trying, canaryExits("boom"), podsGone), want: refused, says: "none of its pods is ready",
		},
		"a revision that is lost with its pods is not said to serve": {
			story: steps(trying, canaryExits("boom"), lose), want: outcome{Degraded: "CanaryFailed"}, says: "runs no scheduler",
		},
		"an earlier revision stands in for a lost one": {
			story: steps(two, edit("newer"), canaryExits("boom"), lose, podsReplaced), want: refused,
		},
	})
}

func TestBlame(t *testing.T) {
	limited := func(pod *corev1.Pod) error {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("8Mi")}
		return nil
	}
	ends := func(code int32, reason string) change {
		return func(w *world) {
			canaryExits("")(w)
			exit := w.canary().Status.ContainerStatuses[0].State.Terminated
			exit.ExitCode, exit.Reason = code, reason
		}
	}
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "canary", nil)
	newPodLost := func(w *world) { w.losesNode(w.Pods[len(w.Pods)-1]) }
	runStories(t, map[string]story{
		"a canary that somebody killed is retried": {story: steps(trying, ends(137, "Error")), want: postponed},
		"a slow canary gets longer on its second try": {
			story: steps(trying, canaryRuns(false), wait(readyLimit+firstRetry), canaryRuns(false), wait(2*readyLimit), canaryPasses, podsReplaced, oursLeads, leaderPlaces), want: inEffect,
		},
		"a LimitRange's memory limit is named, and retried": {story: steps(old, admission(names.RoleCanary, limited), edit("new"), ends(137, "OOMKilled")), want: postponed, says: "limit of 8Mi"},
		"a pod that a LimitRange makes invalid is retried": {
			story: steps(old, admission(names.RoleCanary, func(*corev1.Pod) error { return invalid }), edit("new")), want: postponed, says: "LimitRange",
		},
		"a canary on a lost node is replaced": {story: steps(trying, canaryRuns(true), func(w *world) { w.losesNode(w.canary()) }, wait(canaryGap), canaryPasses), want: rollingOut},
		"a new pod on a lost node is replaced": {
			story: steps(trying, canaryPasses, surge, newPodLost, func(w *world) {
				if slices.ContainsFunc(w.Pods, w.facts().onLostNode) {
					w.t.Error("the pod on the lost node is still there")
				}
			}, podsReplaced, oursLeads, leaderPlaces),
			want: inEffect,
		},
		"a lost node is named when a promotion runs out of time": {
			story: steps(trying, canaryPasses, func(w *world) {
				podsReplaced(w)
				for _, pod := range w.pods(names.RoleScheduler) {
					w.losesNode(pod)
				}
			}, wait(stepLimit)),
			want: outcome{Deployed: "old", Current: "old", Progressing: "RollingOut", Degraded: "RolledBack", Retries: true}, says: "node lost, which has one of the pods, is not ready",
		},
		"a new leader that loses its node has not hung": {story: steps(leading, freeze(2*time.Minute), oursLeads, leaderPlaces), want: inEffect},
		"a briefly invalid spec does not erase a final rejection": {
			story: steps(leading, wait(silenceLimit), podsReplaced, typo, edit("new")), want: outcome{Deployed: "old", Current: "old", Degraded: "RolledBack"},
		},
		"a revision that hangs while the spec is invalid stays rejected": {
			story: steps(leading, typo, wait(silenceLimit), podsReplaced, edit("new")), want: outcome{Deployed: "old", Current: "old", Degraded: "RolledBack"},
		},
	})
}

func TestOthersAreNotMistakenForUs(t *testing.T) {
	forge := func(w *world) { w.Activity.LastSign = w.now }
	urgentPlaced := func(w *world) {
		for _, pod := range w.pods(names.RoleProbe) {
			if pod.Spec.PriorityClassName == names.CanaryPriorityClass {
				w.bind(pod)
			}
		}
	}
	runStories(t, map[string]story{
		"forged events do not keep a first primary off": {
			story: steps(edit("old"), canaryPasses, waitWhile(2*aloneAfter, forge)), want: outcome{Deployed: "old", Progressing: "RollingOut"},
		},
		"a scheduler without a lease is found behind its backlog": {
			story: steps(edit("old"), canaryPasses, waitWhile(recheck, forge), urgentPlaced), says: "OtherSchedulerWithoutLease",
		},
		"forged events do not protect a leader that hangs": {story: steps(leading, waitWhile(silenceLimit+2*recheck, forge)), want: returning},
		"a leader that reports its own failed attempts has not hung": {
			story: steps(leading, waitWhile(2*time.Minute, func(w *world) { w.Activity.LastReport = map[string]time.Time{w.Config.Status.Leader: w.now} })), want: rollingOut,
		},
		"a leader behind a backlog is confirmed by an urgent probe": {story: steps(leading, waitWhile(recheck, forge), urgentPlaced), want: inEffect},
		"a host that is named like our pods is another scheduler": {
			story: steps(leaseHeldBy("scheduler-cluster-1"), promoted("old")), want: serving, says: "LeaseHeldByOtherScheduler",
		},
		"a Cluster API machine of a cluster named like our pods is another scheduler": {
			story: steps(leaseHeldBy("scheduler-cluster-8b5c4-x2k8q"), promoted("old")), want: serving, says: "LeaseHeldByOtherScheduler",
		},
		"our leader is ours after its pod is gone": {
			story: steps(old, func(w *world) { w.Pods = w.Pods[1:] }), want: serving, says: "xxxx4 holds the lease.",
		},
	})
}

func TestTheOperatorPlacesItsPodsWhileTheSchedulerMisplacesThem(t *testing.T) {
	w := newWorld(t)
	steps(old, served("new"), edit("old"), func(w *world) { kubeletRefuses(w.canary()) })(w)
	if got := w.canary().Spec.SchedulerName; got != names.Binder {
		t.Errorf("the next canary is for scheduler %q, want the binder", got)
	}
	steps(canaryPasses, podsReplaced)(w)
	if got := w.Deployment.Spec.Template.Spec.SchedulerName; got != names.Binder {
		t.Errorf("the promoted pods are for scheduler %q, want the binder", got)
	}
	steps(oursLeads, leaderPlaces)(w)
	if got := w.Deployment.Spec.Template.Spec.SchedulerName; got != "" || w.outcome() != serving {
		t.Errorf("afterwards the pods are for scheduler %q, and the outcome is %+v; want the default, and old in effect", got, w.outcome())
	}

	steps(podsReplaced, func(w *world) { kubeletRefuses(w.Pods[1]) })(w)
	if got := w.Deployment.Spec.Template.Spec.SchedulerName; got != names.Binder || len(w.Pods) != 1 {
		t.Errorf("after a refusal at rest the pods are for scheduler %q, and %d are left; want the binder, and 1", got, len(w.Pods))
	}
}

func TestTheLongestServingRevisionIsKept(t *testing.T) {
	w := newWorld(t)
	steps(served("first"), served("veteran"), absent(90*24*time.Hour))(w)
	for i := range 15 {
		steps(served(fmt.Sprint("harmful-", i)), absent(time.Hour))(w)
	}
	var kept []string
	for _, revision := range w.plan.Revisions {
		kept = append(kept, w.names[revision.ID])
	}
	if !slices.Contains(kept, "veteran") || len(kept) != 11 {
		t.Errorf("kept %v, want the last ten and the veteran", kept)
	}
}

func TestTheStatusKeepsTheServingSpecWhileAnotherIsAsked(t *testing.T) {
	w := newWorld(t)
	if steps(trying, canaryExits("boom"))(w); w.plan.Status.Rollout.CurrentSpec == nil {
		t.Fatal("under a rejected edit the status lacks the serving revision's spec")
	}
	if steps(edit("old"))(w); w.plan.Status.Rollout.CurrentSpec != nil {
		t.Error("the status keeps a copy of the spec that is in effect")
	}
}
