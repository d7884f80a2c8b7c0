package rescuer

import (
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestWhenAPodCountsAsLost(t *testing.T) {
	const never = -1
	still := func(int) string { return "1" }
	every := func(seconds int) func(int) string {
		return func(second int) string { return fmt.Sprint(second / seconds) }
	}
	for name, test := range map[string]struct {
		// These give the leases' versions by the second. An empty one cannot be read.
		scheduler, node func(second int) string
		want            int
	}{
		"nothing schedules and the node is silent": {still, still, 40},
		"a scheduler works":                        {every(2), still, never},
		"the node lives":                           {still, every(10), never},
		"the node's lease cannot be read":          {still, func(int) string { return "" }, never},
		"an outage of the API server does not count": {still, func(second int) string {
			if second > 20 && second < 60 {
				return ""
			}
			return "1"
		}, 85},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a"}}
			pod.Namespace, pod.Labels = names.Namespace, names.Selector("cluster", names.RoleScheduler)
			pods, got := []*corev1.Pod{pod}, never
			var s silence
			for second := 0; second < 200 && got == never; second++ {
				now, lease, heartbeats := time.Unix(int64(1e9+second), 0), &coordinationv1.Lease{}, map[string]string{}
				lease.ResourceVersion = test.scheduler(second)
				for _, node := range s.suspects(lease, pods, now) {
					if version := test.node(second); version != "" {
						heartbeats[node] = version
					}
				}
				if len(s.lost(heartbeats, pods, now)) > 0 {
					got = second
				}
			}
			if got != test.want {
				t.Errorf("lost at second %d, want %d", got, test.want)
			}
		})
	}
}
