package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// judgeComparison reads what the serving scheduler made of a probe that the canary could not place.
func (m *machine) judgeComparison(probe *v1alpha1.Probe, r reply) *failure {
	switch r.answer {
	case bound:
		probe.State = v1alpha1.ProbeReoffered
	case unschedulable:
		probe.State = v1alpha1.ProbeUnplaceable
	case schedulerError:
		if m.overdue(errorLimit, r.at) {
			probe.State = v1alpha1.ProbeUnplaceable
		}
	case silent:
		// The stock scheduler has none of the profiles that a standby primary adds.
		unserved := m.primary() && m.lease.foreign() && probe.Profile != corev1.DefaultSchedulerName
		if unserved || m.comparisonSilent(r.at) {
			probe.State = v1alpha1.ProbeUnplaceable
		} else if m.overdue(stepLimit, r.at) {
			return &failure{outside: true, cause: fmt.Sprintf("profile %s cannot place %s, and the serving scheduler is too busy to show whether it can: %s",
				probe.Profile, describe(probe), probe.Message)}
		}
	case notOffered:
	}
	return nil
}

// served says whether some scheduler may be serving a profile. It does not ask the lease, which is unheld
// for a moment between two leaders.
func (m *machine) served(profile string) bool {
	return profile == corev1.DefaultSchedulerName || slices.Contains(m.status.Profiles, profile) ||
		(m.status.Rollout.Promotion != nil && slices.Contains(m.status.Rollout.Promotion.Profiles, profile))
}

// comparisonSilent says whether to give up on the serving scheduler's answer to a probe offered at the given time.
func (m *machine) comparisonSilent(offered time.Time) bool {
	switch {
	case m.lease.held():
		if !m.idle(silenceLimit, offered, m.lease.acquired) {
			return false
		}
		// A leader that is lost is silent too, but holds its lease for long. Its standby will answer.
		m.wakeAt(m.now.Add(recheck))
		return !m.Lease.Spec.RenewTime.Time.Before(offered.Add(silenceLimit))
	case deployed(m.status) == "":
		return m.idle(aloneAfter, offered)
	case m.lease.abandonedFor > 0:
		return m.idle(readyLimit, offered, m.lease.expires)
	default:
		// Our own pods may only be restarting.
		return m.idle(readyLimit, offered)
	}
}
