package history

import (
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Taker names the config that is about to take over a profile, for want of which a rehearsal may have stopped this
// config's edit. The operator tries that edit again once the taker is verified. It returns "" if there is no such
// config, or that try has failed too.
func Taker(config *v1alpha1.KubeSchedulerOperatorConfig, others []v1alpha1.KubeSchedulerOperatorConfig) string {
	last := slices.IndexFunc(config.Status.History, func(entry v1alpha1.RevisionOutcome) bool { return entry.Revision == config.Status.RequestedRevision })
	if !StoppedByRehearsal(config) || last < 0 {
		return ""
	}
	for _, other := range others {
		canary := other.Status.Rollout.Canary
		takes := other.Name != config.Name && canary != nil && canary.Swapping &&
			slices.ContainsFunc(canary.Profiles, func(profile string) bool { return slices.Contains(config.Status.Profiles, profile) })
		if takes && (canary.Step == v1alpha1.StepVerifying || !canary.StepStartedAt.Before(&config.Status.History[last].StartedAt)) {
			return other.Name
		}
	}
	return ""
}
