package rescuer

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

const (
	// leastIdle is for a lease that was released, whose duration is a second.
	leastIdle = 15 * time.Second
	// silentAfter is two and a half of a kubelet's renewals.
	silentAfter = 25 * time.Second
	checkPeriod = 5 * time.Second
)

// sighting is since when this process has seen an object unchanged. So no other machine's clock counts.
type sighting struct {
	version string
	since   time.Time
}

func (s sighting) of(version string, now time.Time) sighting {
	if s.version == version {
		return s
	}
	return sighting{version, now}
}

// silence finds nodes that have stopped renewing their leases. It makes no request.
type silence struct {
	scheduler sighting
	nodes     map[string]sighting
	// checkedAt is when leases were last asked for, and readAt when one was last read.
	checkedAt, readAt time.Time
}

// suspects returns the nodes whose leases are to be read now. There are none while a scheduler works.
func (s *silence) suspects(lease *coordinationv1.Lease, pods []*corev1.Pod, now time.Time) []string {
	if lease == nil {
		return nil
	}
	s.scheduler = s.scheduler.of(lease.ResourceVersion, now)
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if now.Sub(s.scheduler.since) < max(duration, leastIdle) {
		s.nodes = nil
		return nil
	}
	if now.Sub(s.checkedAt) < checkPeriod {
		return nil
	}
	s.checkedAt = now
	nodes := sets.New[string]()
	for _, pod := range replaceable(pods) {
		nodes.Insert(pod.Spec.NodeName)
	}
	return sets.List(nodes)
}

// lost takes the versions of the leases that could be read, and returns the pods on nodes that have been silent for long.
// A gap between two reads starts the count again: while the API server is down, no kubelet can renew.
func (s *silence) lost(heartbeats map[string]string, pods []*corev1.Pod, now time.Time) []*corev1.Pod {
	if len(heartbeats) == 0 {
		return nil
	}
	earlier := s.nodes
	if now.Sub(s.readAt) > 2*checkPeriod {
		earlier = nil
	}
	s.nodes, s.readAt = map[string]sighting{}, now
	for node, version := range heartbeats {
		s.nodes[node] = earlier[node].of(version, now)
	}
	return slices.DeleteFunc(replaceable(pods), func(pod *corev1.Pod) bool {
		seen, read := s.nodes[pod.Spec.NodeName]
		return !read || now.Sub(seen.since) < silentAfter
	})
}

func replaceable(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !podinfo.IsReplica(pod) || pod.Spec.NodeName == "" })
}
