package advice

import (
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/message"
)

// Rehearsal says how far the rehearsal of the requested revision has come, or "" if it has none.
func Rehearsal(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	id := config.Status.RequestedRevision
	switch result, canary := history.Rehearsal(config), config.Status.Rollout.Canary; {
	case result == nil && !history.Stale(config) && canary != nil && canary.Revision == id && canary.Rehearsal == v1alpha1.RehearsalStarted:
		return "The rehearsal of revision " + id + " is running."
	case result == nil:
		return ""
	default:
		return message.Outcome(result)
	}
}

// Forecast says what the rehearsal expects of an edit that has been rolled out, or "" if it cannot tell.
func Forecast(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	if Forecasting(config) {
		return "The rehearsal is still making its forecast: see it in a minute with " + Command(config, "status") + "."
	}
	if forecast := message.Forecast(history.Rehearsal(config)); forecast != "" && history.Settled(config) {
		return "The rehearsal's forecast: " + forecast + "."
	}
	return ""
}

// Forecasting says whether an edit has been rolled out before its forecast is there.
func Forecasting(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	result := history.Rehearsal(config)
	return result != nil && result.ForecastPod != "" && history.Settled(config)
}

func wentAheadWithHarm(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	result := history.Rehearsal(config)
	return result != nil && result.Verdict == v1alpha1.RehearsalHarmful && history.Settled(config)
}

// rehearsalsOff names the setting that turns rehearsals off, or "" if none does.
func rehearsalsOff(spec *v1alpha1.KubeSchedulerOperatorConfigSpec) string {
	switch {
	case spec.RolloutPolicy == v1alpha1.RolloutPolicyUnverified:
		return "rolloutPolicy: Unverified"
	case spec.RehearsalPolicy == v1alpha1.RehearsalPolicySkip:
		return "rehearsalPolicy: Skip"
	default:
		return ""
	}
}

// Stranding blames the current revision for the pending pods of some of history.Stranded, and says how to undo it.
// It returns "" for none.
func Stranding(config *v1alpha1.KubeSchedulerOperatorConfig, stranded []v1alpha1.StrandedWorkload) string {
	if len(stranded) == 0 {
		return ""
	}
	undo := editCommand(config)
	// A plain rollback would undo only the latest edit, which need not be the one that strands pods.
	if id := config.Status.Rollout.StrandingWatch.Previous; id != "" {
		undo = Command(config, "rollback", "--to", id)
	}
	return message.Stranding(&config.Status, stranded, message.MaxNamed) + ": undo the edit with " + undo + ", or change those pods."
}

// Sent blames pod rules for the pending pods of some of history.Sent, and says what to do.
func Sent(stranded []v1alpha1.StrandedWorkload) string {
	return message.Sent(stranded, message.MaxNamed) + ". " + message.SentRemedy
}
