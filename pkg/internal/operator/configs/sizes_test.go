package configs

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestEachRehearsalThatRanOutOfMemoryDoublesTheNextForAWhile(t *testing.T) {
	var s sizes
	now := time.Now()
	for i, step := range []struct {
		wait   time.Duration
		pod    types.UID
		reason string
		want   int
	}{
		{0, "a", "Error", 0}, {0, "b", "OOMKilled", 1}, {0, "b", "OOMKilled", 1}, {0, "c", "OOMKilled", 2}, {0, "d", "OOMKilled", 2},
		{time.Hour, "e", "Completed", 2}, {starvedFor, "f", "Completed", 0},
	} {
		now = now.Add(step.wait)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: step.pod, Labels: names.Selector("batch", names.RoleRehearsal)}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: step.reason}}}}
		if got := s.next([]*corev1.Pod{pod}, now).Doublings; got != step.want {
			t.Errorf("step %d: %d doublings, want %d", i, got, step.want)
		}
	}
}
