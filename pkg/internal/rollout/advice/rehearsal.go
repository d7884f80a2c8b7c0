package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// maxNamed keeps a list of workloads to one line.
const maxNamed = 3

// Rehearsal says how far the rehearsal of the requested revision has come, or "" if it has none.
func Rehearsal(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	id := config.Status.RequestedRevision
	subject := "The rehearsal of revision " + id
	switch result, canary := history.Rehearsal(config), config.Status.Rollout.Canary; {
	case result == nil && !history.Stale(config) && canary != nil && canary.Revision == id && canary.Rehearsal == v1alpha1.RehearsalStarted:
		return subject + " is running."
	case result == nil:
		return ""
	case result.Verdict == v1alpha1.RehearsalHarmful:
		return fmt.Sprintf("%s found harm to %s.", subject, count(int(result.HarmedWorkloads), "workload"))
	case result.Verdict == v1alpha1.RehearsalSafe && result.Pods == 0:
		return fmt.Sprintf("Revision %s: %s.", id, result.Message)
	case result.Verdict == v1alpha1.RehearsalSafe && result.RehearsedPods < result.Pods:
		return fmt.Sprintf("%s found no harm in the %d of %s that it covered, and the edit cannot harm the others.", subject, result.RehearsedPods, count(int(result.Pods), "pod"))
	case result.Verdict == v1alpha1.RehearsalSafe:
		return fmt.Sprintf("%s found no harm to %s in %s.", subject, count(int(result.Pods), "pod"), count(int(result.Workloads), "workload"))
	case result.RehearsedPods == 0:
		return subject + " covered no pod."
	default:
		return fmt.Sprintf("%s is inconclusive, after %d of %s.", subject, result.RehearsedPods, count(int(result.Pods), "pod"))
	}
}

// Forecast says what the rehearsal expects of an edit that has been rolled out, or "" if it cannot tell.
// A harmful edit has none, since pods without a node would count as nodes saved.
func Forecast(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	result := history.Rehearsal(config)
	if result == nil || !history.Settled(config) || result.Verdict == v1alpha1.RehearsalHarmful || result.Pods == 0 || result.NodesUsed == 0 {
		return ""
	}
	return fmt.Sprintf("The rehearsal's forecast: once every workload has restarted, %s in use in place of %d.", count(int(result.NodesUsed), "node"), result.NodesUsedToday)
}

func wentAheadWithHarm(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	result := history.Rehearsal(config)
	return result != nil && result.Verdict == v1alpha1.RehearsalHarmful && history.Settled(config)
}

// harmClause names no workload after a retry that could not be rehearsed, whose result has replaced the findings.
func harmClause(result *v1alpha1.Rehearsal) string {
	if result == nil || len(result.Findings) == 0 {
		return "a rehearsal found harm to workloads"
	}
	var workloads []string
	for _, found := range result.Findings {
		workloads = append(workloads, found.Workload)
	}
	return "it would harm " + listed(workloads, int(result.HarmedWorkloads))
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

// listed names the first few distinct workloads, and counts the rest. total may count some that it is not given.
func listed(workloads []string, total int) string {
	var distinct []string
	for _, workload := range workloads {
		if !slices.Contains(distinct, workload) {
			distinct = append(distinct, workload)
		}
	}
	named := distinct[:min(len(distinct), maxNamed)]
	if more := max(total, len(distinct)) - len(named); more > 0 {
		return strings.Join(named, ", ") + " and " + count(more, "more workload")
	}
	return strings.Join(named, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
