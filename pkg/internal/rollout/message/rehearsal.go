package message

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// MaxNamed keeps a list of workloads to one line.
const MaxNamed = 3

func (d writer) Rehearsal(result *v1alpha1.Rehearsal, why rollout.Finding) {
	if why.Reason != rollout.NoReason && result.Verdict != v1alpha1.RehearsalSafe {
		result.Error = d.Clause(why, nil)
	}
	covered := coverage(result)
	switch {
	case why.Reason == rollout.SchedulesAlike || why.Reason == rollout.ProfilesUnused:
		result.Message = d.Clause(why, nil)
	case result.Verdict == v1alpha1.RehearsalHarmful:
		result.Message = "in a rehearsal, " + strings.Join(harmClauses(result), ", ")
	case result.Verdict == v1alpha1.RehearsalSafe && result.RehearsedPods < result.Pods:
		result.Message = fmt.Sprintf("its rehearsal found no harm to %s, and the others need none, because it cannot change which nodes they may take", covered)
	case result.Error != "" && result.RehearsedPods == 0:
		result.Message = "it was not rehearsed, because " + wording.Clip(result.Error)
	case result.Error != "":
		result.Message = fmt.Sprintf("it was not rehearsed to the end, but on %s, because %s", covered, wording.Clip(result.Error))
	case result.OutOfTime:
		result.Message = fmt.Sprintf("its rehearsal ran out of time after %s, and had found no harm", covered)
	case result.Verdict != v1alpha1.RehearsalSafe:
		result.Message = fmt.Sprintf("its rehearsal found no harm, but covered only %s; not covered is, for one, %s", covered, wording.Clip(result.NotCovered))
	case result.Pods == 0:
		result.Message = "there was no workload to rehearse"
	default:
		result.Message = "its rehearsal " + noHarm(result)
	}
	if forecast := Forecast(result); forecast != "" {
		result.Message += "; " + forecast
	}
}

func (writer) CheckDoubt(result *v1alpha1.Rehearsal) string {
	switch {
	case result.Error != "" || len(result.Findings) > 0 || result.Verdict == v1alpha1.RehearsalSafe:
		return result.Error
	case result.Verdict == v1alpha1.RehearsalHarmful:
		return "the check found stranded pods, but could not name them"
	case result.OutOfTime:
		return "the check ran out of time after " + coverage(result)
	case result.NotCovered != "":
		return "the check cannot cover " + result.NotCovered
	default:
		return ""
	}
}

// harmClauses has a clause for each finding, and gives the cause of the first.
func harmClauses(result *v1alpha1.Rehearsal) []string {
	var parts []string
	for _, found := range result.Findings {
		fate, pods := "stay Pending", wording.Count(found.Pods, "pod")
		if found.Problem != corev1.PodReasonUnschedulable {
			fate = "be misplaced"
		}
		if found.OnScaleUp {
			pods = "an additional pod"
		}
		part := fmt.Sprintf("%s of %s would %s", pods, wording.Clip(found.Workload), fate)
		if found.Problem == "TooSlow" {
			part = fmt.Sprintf("pods of %s would be scheduled far too slowly", wording.Clip(found.Workload))
		}
		if len(parts) == 0 {
			part += " (" + wording.Clip(found.Message) + ")"
		}
		parts = append(parts, part)
	}
	switch more := result.HarmedWorkloads - int32(len(rollout.Workloads(result))); {
	case len(parts) == 0:
		parts = append(parts, wording.Count(more, "workload")+" would be harmed, which preview lists")
	case more > 0:
		parts = append(parts, fmt.Sprintf("and %s would be harmed, which preview lists", wording.Count(more, "more workload")))
	}
	return parts
}

// Outcome is a sentence on a result, for the command line.
func Outcome(result *v1alpha1.Rehearsal) string {
	subject := "The rehearsal of revision " + result.Revision
	switch {
	case result.Verdict == v1alpha1.RehearsalHarmful:
		return fmt.Sprintf("%s found harm to %s.", subject, wording.Count(result.HarmedWorkloads, "workload"))
	case result.Verdict == v1alpha1.RehearsalSafe && result.Pods == 0:
		return fmt.Sprintf("Revision %s: %s.", result.Revision, result.Message)
	case result.Verdict == v1alpha1.RehearsalSafe && result.RehearsedPods < result.Pods:
		return fmt.Sprintf("%s found no harm in the %s that it covered, and the edit cannot harm the others.", subject, coverage(result))
	case result.Verdict == v1alpha1.RehearsalSafe:
		return subject + " " + noHarm(result) + "."
	case result.RehearsedPods == 0:
		return subject + " covered no pod."
	default:
		return fmt.Sprintf("%s is inconclusive, after %s.", subject, coverage(result))
	}
}

// Forecast is a clause on the nodes in use, or "". A harmful edit has none, since pods without a node would count as nodes saved.
func Forecast(result *v1alpha1.Rehearsal) string {
	if result == nil || result.Verdict == v1alpha1.RehearsalHarmful || result.Pods == 0 || result.NodesUsed == 0 {
		return ""
	}
	nodes := wording.Count(result.NodesUsed, "node")
	if result.Estimated {
		nodes = "an estimated " + nodes
	}
	return fmt.Sprintf("once every workload has restarted, %s in use in place of %s", nodes, wording.Number(result.NodesUsedToday))
}

// crowding warns of the redundancy that an edit loses by its forecast.
func crowding(result *v1alpha1.Rehearsal) string {
	return fmt.Sprintf("once every workload has restarted, revision %s would leave %s with all replicas on one node or in one zone: %s; "+
		"to keep them apart, give them topologySpreadConstraints", result.Revision, wording.Count(result.CrowdedWorkloads, "workload"),
		wording.Clip(listed(result.Crowded, MaxNamed, int(result.CrowdedWorkloads))))
}

// Harm is a short clause. It names no workload after a retry that could not be rehearsed, whose result has replaced the findings.
func Harm(result *v1alpha1.Rehearsal) string {
	if result == nil || len(result.Findings) == 0 {
		return "a rehearsal found harm to workloads"
	}
	return "it would harm " + listed(rollout.Workloads(result), MaxNamed, int(result.HarmedWorkloads))
}

// Stranding is a clause that blames the current revision for the pending pods of some workloads, and names up to limit.
func Stranding(status *v1alpha1.KubeSchedulerOperatorConfigStatus, stranded []v1alpha1.StrandedWorkload, limit int) string {
	previous := "the default preset"
	if id := status.Rollout.StrandingWatch.Previous; id != "" {
		previous = "revision " + id
	}
	return fmt.Sprintf("Revision %s leaves pods of %s pending, which %s would place", status.CurrentRevision, strandedList(stranded, limit), previous)
}

// Sent is a clause that blames pod rules for the pending pods of some workloads, and names up to limit.
func Sent(stranded []v1alpha1.StrandedWorkload, limit int) string {
	return fmt.Sprintf("Pod rules have sent pods of %s to this scheduler, which leaves them pending; the default scheduler would place them", strandedList(stranded, limit))
}

// SentRemedy is what to do about Sent. A pod's schedulerName cannot change.
const SentRemedy = "Change this config, or change the rules in those pods' applied-rules annotation and then delete the pods."

func strandedList(stranded []v1alpha1.StrandedWorkload, limit int) string {
	var workloads []string
	for _, entry := range stranded {
		if !slices.Contains(workloads, entry.Workload) {
			workloads = append(workloads, entry.Workload)
		}
	}
	return wording.Clip(listed(workloads, limit, 0))
}

// listed names up to limit workloads, and counts the rest. total may count some that it is not given.
func listed(workloads []string, limit, total int) string {
	named := workloads[:min(len(workloads), limit)]
	if more := max(total, len(workloads)) - len(named); more > 0 {
		return strings.Join(named, ", ") + " and " + wording.Count(more, "more workload")
	}
	return strings.Join(named, ", ")
}

func coverage(result *v1alpha1.Rehearsal) string {
	return wording.Number(result.RehearsedPods) + " of " + wording.Count(result.Pods, "pod")
}

func noHarm(result *v1alpha1.Rehearsal) string {
	return "found no harm to " + wording.Count(result.Pods, "pod") + " in " + wording.Count(result.Workloads, "workload")
}
