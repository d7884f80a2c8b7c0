package liveness

import (
	"errors"
	"slices"
	"testing"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

const ourPod = "scheduler-cluster-5d9c7b6f44-x2x4z"

// story is a lease that is read once a second, from second 0 on.
type story struct {
	holder string
	// lasts is the lease's duration. The holder renews it every two seconds, and at diesAt for the last time.
	lasts, diesAt, watched  int
	missing, undated, fails bool
	holderOff               time.Duration
}

func (s story) trail(readerOff time.Duration) (trail Trail) {
	at := func(second int) time.Time { return time.Unix(1e9+int64(second), 0) }
	for second := range s.watched + 1 {
		sample := Sample{At: at(second).Add(readerOff)}
		if !s.undated {
			sample.ServerTime = at(second)
		}
		if s.fails && second == s.watched {
			sample.Err = errors.New("forbidden")
		} else if !s.missing {
			sample.Lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &s.holder, LeaseDurationSeconds: new(int32(s.lasts)),
				RenewTime: &metav1.MicroTime{Time: at(min(second/2*2, s.diesAt)).Add(s.holderOff)},
			}}
		}
		trail = trail.With(sample)
	}
	return trail
}

func primary() *v1alpha1.KubeSchedulerOperatorConfig {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Name, config.Status.CurrentRevision, config.Status.RequestedRevision = v1alpha1.PrimaryName, "a", "a"
	return config
}

func TestWhatALeaseSaysOfAScheduler(t *testing.T) {
	const ours, stock, never = ourPod + "_uuid", "control-plane-1_uuid", 1000
	for name, test := range map[string]struct {
		story
		want State
	}{
		"a fresh timestamp alone is no sign of life": {story{holder: ours, lasts: 15, diesAt: never, watched: 1}, Watching},
		"a renewal is": {story{holder: ours, lasts: 15, diesAt: never, watched: 2}, Renewed},
		"a holder whose clock is behind is alive":         {story{holder: ours, lasts: 15, diesAt: never, watched: 3, holderOff: -time.Hour}, Renewed},
		"a dead holder whose clock was ahead is found":    {story{holder: ours, lasts: 15, watched: 15, holderOff: time.Hour}, Down},
		"a holder that has just died is not alive":        {story{holder: ours, lasts: 15, watched: 10}, Silent},
		"a long lease does not hide a death":              {story{holder: ours, lasts: 137, diesAt: -60, watched: 10}, Silent},
		"a long lease runs out":                           {story{holder: ours, lasts: 137, diesAt: -137, watched: 5}, Down},
		"an earlier renewal does not hide a death":        {story{holder: ours, lasts: 137, diesAt: 4, watched: 14}, Silent},
		"without the server's time, no expiry is guessed": {story{holder: ours, lasts: 15, diesAt: -600, watched: 10, undated: true}, Silent},
		"a handover is waited for":                        {story{lasts: 1, watched: 4}, Watching},
		"a release is no renewal":                         {story{lasts: 1, diesAt: 2, watched: 2}, Watching},
		"a lease that stays released is down":             {story{lasts: 1, watched: 5}, Down},
		"a lease that stays missing is down":              {story{missing: true, watched: 5}, Down},
		"a failed read is not covered by earlier ones":    {story{holder: ours, lasts: 15, diesAt: never, watched: 3, fails: true}, Unknown},
		"another scheduler may renew seldom":              {story{holder: stock, lasts: 137, diesAt: -10, watched: 12}, Foreign},
		"another scheduler's old lease is not its lead":   {story{holder: stock, lasts: 15, diesAt: -60}, Watching},
		"another scheduler can be down":                   {story{holder: stock, lasts: 15, diesAt: -60, watched: 5}, Down},
	} {
		for _, readerOff := range []time.Duration{0, -10 * time.Minute, 10 * time.Minute} {
			if got := Judge(primary(), Seen{Scheduler: test.trail(readerOff)}).Scheduler; got.State != test.want {
				t.Errorf("%s: with the reader's clock off by %s, got %+v, want state %d", name, readerOff, got, test.want)
			}
		}
	}
}

func TestAnOperatorWithoutLeaderElectionIsNotCalledDown(t *testing.T) {
	pod := func(ready corev1.ConditionStatus, args ...string) []corev1.Pod {
		return []corev1.Pod{{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Args: args}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}}
	}
	missing, released := story{missing: true, watched: 5}, story{lasts: 1, watched: 5}
	for name, test := range map[string]struct {
		story
		pods []corev1.Pod
		want State
	}{
		"with neither lease nor pod it may run elsewhere": {missing, nil, Leaseless},
		"a pod that never took the lease is down":         {missing, pod(corev1.ConditionFalse), Down},
		"a leftover lease does not count against its pod": {released, pod(corev1.ConditionTrue, "--leader-elect=false"), Leaseless},
		"its pod must be ready":                           {released, pod(corev1.ConditionFalse, "--leader-elect=false"), Down},
		"a ready pod that should lead is no sign of life": {released, pod(corev1.ConditionTrue, "--leader-elect=true", "false"), Down},
		"a released lease without pods is down":           {released, nil, Down},
		"a lease that cannot be read is not missing":      {story{fails: true}, nil, Unknown},
	} {
		if got := Judge(primary(), Seen{Operator: test.trail(0), OperatorPods: test.pods}).Operator; got.State != test.want {
			t.Errorf("%s: got %+v, want state %d", name, got, test.want)
		}
	}
}

func TestOnlyAConfigThatShouldServeIsJudged(t *testing.T) {
	mirror := metav1.ObjectMeta{Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "x"}}
	seen := Seen{Scheduler: story{missing: true, watched: 5}.trail(0), StockPods: []corev1.Pod{
		{ObjectMeta: mirror, Spec: corev1.PodSpec{NodeName: "static"}},
		{ObjectMeta: mirror, Spec: corev1.PodSpec{NodeName: "finished"}, Status: corev1.PodStatus{Phase: corev1.PodFailed}},
		{Spec: corev1.PodSpec{NodeName: "lookalike"}},
	}}
	if got := Judge(primary(), seen); got.Scheduler.State != Down || !slices.Equal(got.StockNodes, []string{"static"}) {
		t.Errorf("a config that should serve gets %+v", got)
	}
	type conditions = []operatorv1alpha1.OperatorCondition
	fresh, removed, yielding := primary(), primary(), primary()
	fresh.Status.CurrentRevision, yielding.Status.RequestedRevision = "", ""
	removed.Status.Conditions = conditions{{Type: v1alpha1.ConditionAvailable, Reason: v1alpha1.ReasonRemoved}}
	yielding.Status.Conditions = conditions{{Type: v1alpha1.ConditionProgressing, Reason: v1alpha1.ReasonStandby}}
	for name, config := range map[string]*v1alpha1.KubeSchedulerOperatorConfig{"fresh": fresh, "removed": removed, "yielding": yielding} {
		if got := Judge(config, seen); got.Scheduler.State != NotWanted || len(got.StockNodes) > 0 {
			t.Errorf("a %s config gets %+v", name, got)
		}
	}
}
