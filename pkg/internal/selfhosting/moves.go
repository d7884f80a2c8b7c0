package selfhosting

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

const (
	// settleTime lets a round of drains go on to its next node.
	settleTime = 10 * time.Second
	// A scheduler may put the replacement back, and a full node may stay full.
	firstPause, longestPause = 30 * time.Second, time.Hour
)

// movable returns a pod that does not lead, provided that all are ready and of one ReplicaSet.
func movable(pods []*corev1.Pod, leader string) (found *corev1.Pod) {
	var set string
	for _, pod := range pods {
		switch {
		case !podinfo.IsReplica(pod):
		case !podinfo.Ready(pod) || set != "" && set != pod.GenerateName:
			return nil
		case pod.Name == leader:
			set = pod.GenerateName
		default:
			set, found = pod.GenerateName, pod
		}
	}
	return found
}

// pace is when to try a move. Its zero value is for pods that have only just been found on one node.
type pace struct {
	tryAt time.Time
	pause time.Duration
}

func (p pace) at(now time.Time) (next pace, due bool) {
	switch {
	case p.tryAt.IsZero():
		return pace{now.Add(settleTime), firstPause}, false
	case now.Before(p.tryAt):
		return p, false
	default:
		return pace{now.Add(p.pause), min(4*p.pause, longestPause)}, true
	}
}
