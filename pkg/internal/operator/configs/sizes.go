package configs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/inpod"
)

const (
	// recountAfter keeps a pod that is refused again and again from costing a count each time.
	recountAfter = 10 * time.Second
	// maxDoublings and starvedFor keep a scheduler that leaks from making all later rehearsals too large for any node.
	maxDoublings = 2
	starvedFor   = 6 * time.Hour
)

// sizes remembers what the next rehearsal's pod is sized from.
type sizes struct {
	mu        sync.Mutex
	counted   inpod.Size
	countedAt time.Time
	// starved has the pods that ran out of memory, and when each was last seen.
	starved map[types.UID]time.Time
}

// rehearsalSize counts the cluster only if a pod is about to be created. One that exists is never updated.
func (c *Controller) rehearsalSize(ctx context.Context, seen rollout.Seen, plan rollout.Plan) inpod.Size {
	missing := slices.ContainsFunc(plan.Rehearsals, func(wanted rollout.Rehearsal) bool {
		return !slices.ContainsFunc(seen.Pods, func(pod *corev1.Pod) bool { return pod.Name == wanted.Name })
	})
	if missing && c.sizes.stale(time.Now()) {
		counted, err := inpod.Measure(ctx, c.kube.CoreV1())
		if err != nil {
			klog.ErrorS(err, "Sizing a rehearsal from the number of nodes alone", "config", seen.Config.Name)
			counted = inpod.Guess(len(c.caches.AllNodes()))
		}
		c.sizes.keep(counted, time.Now())
	}
	return c.sizes.next(seen.Pods, time.Now())
}

func (s *sizes) stale(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return now.Sub(s.countedAt) > recountAfter
}

func (s *sizes) keep(counted inpod.Size, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted, s.countedAt = counted, now
}

// next doubles the memory for each rehearsal that has lately run out of it, so that a retry can get further.
func (s *sizes) next(pods []*corev1.Pod, now time.Time) inpod.Size {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.starved == nil {
		s.starved = map[types.UID]time.Time{}
	}
	maps.DeleteFunc(s.starved, func(_ types.UID, seen time.Time) bool { return now.Sub(seen) > starvedFor })
	for _, pod := range pods {
		if names.RoleOf(pod) == names.RoleRehearsal && inpod.OutOfMemory(pod) {
			s.starved[pod.UID] = now
		}
	}
	size := s.counted
	size.Doublings = min(len(s.starved), maxDoublings)
	return size
}
