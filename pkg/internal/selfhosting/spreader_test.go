package selfhosting

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestWhichPodMoves(t *testing.T) {
	pod := func(set, suffix string, ready corev1.ConditionStatus) *corev1.Pod {
		p := &corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}}
		p.Namespace, p.GenerateName, p.Name, p.Spec.ServiceAccountName = names.OperatorNamespace, set, set+suffix, names.OperatorName
		return p
	}
	leader, follower := pod("a", "1", "True"), pod("a", "2", "True")
	for name, test := range map[string]struct {
		pods []*corev1.Pod
		want *corev1.Pod
	}{
		"the one that does not lead":       {[]*corev1.Pod{follower, leader}, follower},
		"none while one is not ready":      {[]*corev1.Pod{pod("a", "1", "False"), follower}, nil},
		"none while they are being rolled": {[]*corev1.Pod{leader, pod("b", "1", "True")}, nil},
	} {
		if got := movable(test.pods, leader.Name); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestMovesThatDoNotHelpBecomeRare(t *testing.T) {
	var p pace
	var tries []int
	for second := range 7000 {
		var due bool
		if p, due = p.at(time.Unix(int64(1e9+second), 0)); due {
			tries = append(tries, second)
		}
	}
	if want := []int{10, 40, 160, 640, 2560, 6160}; !slices.Equal(tries, want) {
		t.Errorf("tried at %v, want %v", tries, want)
	}
}
