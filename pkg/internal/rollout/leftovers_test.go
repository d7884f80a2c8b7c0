package rollout

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func deleteConfig(w *world) {
	w.Config.DeletionTimestamp, w.Config.Annotations = &metav1.Time{Time: w.now}, map[string]string{v1alpha1.ConfirmRemovalAnnotation: "true"}
}

func TestOrphanedReplicaSets(t *testing.T) {
	for name, test := range map[string]struct {
		owner            types.UID
		age              time.Duration
		absent, removing bool
		want             int
	}{
		"one of the deleted Deployment is an orphan":  {owner: "deleted", age: time.Minute, want: 1},
		"also if it is younger than the restored one": {owner: "deleted", age: orphanAfter, want: 1},
		"one that the restored one adopted is not":    {owner: "restored", age: time.Minute},
		"nor is one of a Deployment that is not seen": {owner: "newer", age: orphanAfter - time.Second},
		"it serves until the Deployment is restored":  {owner: "deleted", absent: true},
		"it does not outlast a removal":               {owner: "deleted", absent: true, removing: true, want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			served("old")(w)
			w.Deployment.UID, w.Deployment.CreationTimestamp = "restored", metav1.NewTime(w.now.Add(-30*time.Second))
			w.ReplicaSets = []*appsv1.ReplicaSet{{ObjectMeta: metav1.ObjectMeta{
				CreationTimestamp: metav1.NewTime(w.now.Add(-test.age)),
				OwnerReferences:   []metav1.OwnerReference{{Name: "scheduler-cluster", UID: test.owner, Controller: new(true)}},
			}}}
			if test.absent {
				w.Deployment = nil
			}
			if test.removing {
				deleteConfig(w)
			}
			if got := len(Next(w.Seen, w.now, Sentences).Orphans); got != test.want {
				t.Errorf("got %d orphans, want %d", got, test.want)
			}
		})
	}
}

func TestOrphanedPods(t *testing.T) {
	for name, test := range map[string]struct {
		change change
		after  time.Duration
		want   int
	}{
		"a pod whose ReplicaSet is gone is deleted":       {change: func(*world) {}, after: orphanAfter, want: 1},
		"not before the cache has had time":               {change: func(*world) {}, after: orphanAfter - time.Second},
		"nor while it catches up after an outage":         {change: func(w *world) { w.ConnectedAt = w.now.Add(time.Minute) }, after: time.Minute},
		"nor while no other pod could take over":          {change: func(w *world) { w.ReplicaSets = nil }, after: time.Hour},
		"a removal needs no other pod":                    {change: func(w *world) { w.ReplicaSets = nil; deleteConfig(w) }, after: orphanAfter, want: 2},
		"the pods of another's Deployment are not judged": {change: func(w *world) { w.ForeignDeployment = true; deleteConfig(w) }, after: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			served("old")(w)
			w.ReplicaSets = []*appsv1.ReplicaSet{{ObjectMeta: metav1.ObjectMeta{UID: "present"}}}
			for i, owner := range []types.UID{"present", "gone"} {
				w.Pods[i].CreationTimestamp = metav1.NewTime(w.now)
				w.Pods[i].OwnerReferences = []metav1.OwnerReference{{UID: owner, Controller: new(true)}}
			}
			test.change(w)
			if stale := Next(w.Seen, w.now.Add(test.after), Sentences).StalePods; len(stale) != test.want || test.want == 1 && stale[0] != w.Pods[1] {
				t.Errorf("%d pods are to be deleted, want %d, the orphan first", len(stale), test.want)
			}
		})
	}
}

func TestACanaryOnALostNodeDoesNotHoldUpARemoval(t *testing.T) {
	w := newWorld(t)
	steps(edit("old"), canaryRuns(true))(w)
	deleteConfig(w)
	canary := w.canary()
	canary.DeletionTimestamp, canary.DeletionGracePeriodSeconds = &metav1.Time{Time: w.now}, new(int64(2))
	w.Pods = []*corev1.Pod{canary}

	if plan := Next(w.Seen, w.now, Sentences); len(plan.LostCanaries) > 0 || plan.RequeueAfter != lostAfter {
		t.Errorf("at first %d canaries are lost, and the next look is in %s; want none, and %s", len(plan.LostCanaries), plan.RequeueAfter, lostAfter)
	}
	if plan := Next(w.Seen, w.now.Add(lostAfter), Sentences); len(plan.LostCanaries) != 1 || plan.Hold {
		t.Errorf("then %d are lost, and hold is %t; want one, and false", len(plan.LostCanaries), plan.Hold)
	}
}
