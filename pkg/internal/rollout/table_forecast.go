package rollout

import (
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// awaitForecast fills in the forecast that a rehearsal's pod makes after its verdict. No step waits for it, and whatever
// becomes of the pod, the verdict stands.
func (s state) awaitForecast(mode Mode) (waits Verdict) {
	result := s.Status.Rehearsal
	if result == nil || result.ForecastPod == "" {
		return waits
	}
	pod, news := s.pod(result.ForecastPod), s.Rehearsals[result.ForecastPod]
	wanted := mode == Managed && (result.Revision == Deployed(s.Status) || s.canary() != nil && s.canary().Revision == result.Revision)
	switch final := news.Result; {
	case final != nil && !news.Forecasting:
		result.NodesUsed, result.Estimated, result.CrowdedWorkloads, result.Crowded = final.NodesUsed, final.Estimated, final.CrowdedWorkloads, slices.Clone(final.Crowded)
		s.say().Rehearsal(result, Finding{})
	case wanted && pod != nil && news.Trouble == "" && !s.onLostNode(pod):
		if deadline := s.Deadline(rehearsalTime+overtime, pod.CreationTimestamp.Time); !s.Reached(deadline) {
			return pendingUntil(deadline, Finding{Reason: nothingToDo})
		}
	}
	result.ForecastPod = ""
	return waits
}

// forecastPod returns the pod to keep for its forecast until the stored status has that, unless it is wanted anyway.
func (d Decision) forecastPod(wanted []Rehearsal) string {
	for _, result := range []*v1alpha1.Rehearsal{d.Status.Rehearsal, d.Config.Status.Rehearsal} {
		if result != nil && d.pod(result.ForecastPod) != nil && !slices.ContainsFunc(wanted, func(job Rehearsal) bool { return job.Name == result.ForecastPod }) {
			return result.ForecastPod
		}
	}
	return ""
}
