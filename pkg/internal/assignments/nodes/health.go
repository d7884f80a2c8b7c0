package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// replaceAfter is long enough for a reboot.
const replaceAfter = 5 * time.Minute

func isHealthy(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && podinfo.Readiness(node).Status == corev1.ConditionTrue
}

// hasFailed says whether a node has been unhealthy for long enough to be replaced, and otherwise notes when it will be.
func hasFailed(node *corev1.Node, now time.Time, recheck *deadline) bool {
	if ready := podinfo.Readiness(node); ready.Status != corev1.ConditionTrue && recheck.reached(ready.LastTransitionTime.Add(replaceAfter), now) {
		return true
	}
	// Only the taint that the node controller adds tells when a node was cordoned.
	return node.Spec.Unschedulable && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil && recheck.reached(taint.TimeAdded.Add(replaceAfter), now)
	})
}

// deadline is the time until a decision changes without any event, or zero if it never does.
type deadline time.Duration

// reached says whether a time has come, and otherwise brings the deadline forward to it.
func (d *deadline) reached(at, now time.Time) bool {
	left := deadline(at.Sub(now))
	if left > 0 && (*d == 0 || left < *d) {
		*d = left
	}
	return left <= 0
}
