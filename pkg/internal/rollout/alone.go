package rollout

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
)

// aloneOnProfile says whether the primary can start without a second scheduler binding the same pods.
// The lease sees to that, unless the other takes no lease, as on single-server k3s. So before the primary
// first starts on an unheld lease, default-scheduler is offered a probe, which nobody must answer.
func (m *machine) aloneOnProfile(attempt *v1alpha1.Attempt) bool {
	state := &m.status.Rollout
	if !m.primary() || deployed(m.status) != "" || m.lease.held() {
		state.OtherSchedulerSeenAt = nil
		return true
	}

	limit, round := aloneAfter, int64(0)
	if seen := state.OtherSchedulerSeenAt; seen != nil {
		if !m.reached(seen.Add(lookAgainAfter)) {
			return false
		}
		// A scheduler that is known to exist may only be restarting.
		limit, round = silenceLimit, seen.Unix()
	}
	probe := operand.Probe{
		Name:          fmt.Sprintf("probe-%s-alone-%d", attempt.ID, round),
		SchedulerName: corev1.DefaultSchedulerName,
		Tolerant:      true,
		Revision:      m.Requested,
	}
	r := m.replyTo(probe)
	busy := r.answer == silent && m.Activity.LastAttempt[corev1.DefaultSchedulerName].After(r.at)
	if busy || (r.answer != silent && r.answer != notOffered) {
		state.OtherSchedulerSeenAt = ptr.To(m.stamp())
		m.wakeAt(m.now.Add(lookAgainAfter))
		return false
	}
	m.plan.Probes = append(m.plan.Probes, probe)
	m.delaying = "making sure that no scheduler without a lease serves default-scheduler"
	if r.answer == notOffered && r.words != "" {
		m.delaying = "a probe pod cannot be offered yet: " + r.words
	}
	return r.answer == silent && m.idle(limit, r.at)
}
