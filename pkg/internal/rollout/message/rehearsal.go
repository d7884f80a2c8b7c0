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

func (d writer) Rehearsal(result *v1alpha1.Rehearsal, why rollout.Finding) {
	if why.Reason != rollout.NoReason && result.Verdict != v1alpha1.RehearsalSafe {
		result.Error = d.Clause(why, nil)
	}
	covered := fmt.Sprintf("%d of %s", result.RehearsedPods, wording.Count(int(result.Pods), "pod"))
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
		result.Message = fmt.Sprintf("its rehearsal found no harm to %s in %s", wording.Count(int(result.Pods), "pod"), wording.Count(int(result.Workloads), "workload"))
	}
	if result.NodesUsed > 0 && result.Verdict != v1alpha1.RehearsalHarmful && result.Pods > 0 {
		result.Message += fmt.Sprintf("; once every workload has restarted, %s in use in place of %d", wording.Count(int(result.NodesUsed), "node"), result.NodesUsedToday)
	}
}

func (writer) CheckDoubt(result *v1alpha1.Rehearsal) string {
	switch {
	case result.Error != "" || len(result.Findings) > 0 || result.Verdict == v1alpha1.RehearsalSafe:
		return result.Error
	case result.Verdict == v1alpha1.RehearsalHarmful:
		return "the check found stranded pods, but could not name them"
	case result.OutOfTime:
		return fmt.Sprintf("the check ran out of time after %d of %s", result.RehearsedPods, wording.Count(int(result.Pods), "pod"))
	case result.NotCovered != "":
		return "the check cannot cover " + result.NotCovered
	default:
		return ""
	}
}

// harmClauses has a clause for each finding, and gives the cause of the first.
func harmClauses(result *v1alpha1.Rehearsal) []string {
	var parts, named []string
	for _, found := range result.Findings {
		fate, pods := "stay Pending", wording.Count(int(found.Pods), "pod")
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
		if parts = append(parts, part); !slices.Contains(named, found.Workload) {
			named = append(named, found.Workload)
		}
	}
	switch more := result.HarmedWorkloads - int32(len(named)); {
	case len(parts) == 0:
		parts = append(parts, wording.Count(int(more), "workload")+" would be harmed, which preview lists")
	case more > 0:
		parts = append(parts, fmt.Sprintf("and %s would be harmed, which preview lists", wording.Count(int(more), "more workload")))
	}
	return parts
}

// strandingPods is reported only once it has been true or unknown.
func (d writer) strandingPods() (c condition, reported bool) {
	stranding, watch := conditionOf(v1alpha1.ConditionStrandingPods), d.Status.Rollout.StrandingWatch
	if cause := d.whyStrandingUnknown(); cause != "" {
		return stranding.unknown(v1alpha1.ReasonCheckInconclusive, "It is not known whether revision %s leaves pods pending that the one before it would place, because %s.",
			d.Status.CurrentRevision, wording.Clip(cause)), true
	}
	if watch == nil || len(watch.Stranded) == 0 {
		return stranding.no(v1alpha1.ReasonAsExpected, ""), rollout.Condition(d.Status, v1alpha1.ConditionStrandingPods).Type != ""
	}
	var workloads []string
	for _, stranded := range watch.Stranded {
		if !slices.Contains(workloads, stranded.Workload) {
			workloads = append(workloads, stranded.Workload)
		}
	}
	previous, undo := "the default preset", "Undo the edit in spec"
	if watch.Previous != "" {
		previous, undo = "revision "+watch.Previous, fmt.Sprintf("Undo the edit with '%s --to %s'", d.command("rollback"), watch.Previous)
	}
	return stranding.yes(v1alpha1.ReasonRefusedByEdit, "Revision %s leaves pods of %s pending, which %s would place. %s, or change those pods.",
		d.Status.CurrentRevision, wording.Clip(strings.Join(workloads, ", ")), previous, undo), true
}

func (d writer) whyStrandingUnknown() string {
	switch watch, last := d.Status.Rollout.StrandingWatch, d.GoodOutcome(d.Status.CurrentRevision); {
	case watch == nil || len(watch.Stranded) > 0:
		return ""
	case watch.Error == "" && !d.WaitingKnown && last != nil && d.Reached(d.Deadline(rollout.ShortLimit, last.FinishedAt.Time)):
		return "the operator cannot list the pending pods"
	default:
		return watch.Error
	}
}

// safeToTakeOver is reported only for a standby whose daily rehearsal has had a result.
func (d writer) safeToTakeOver() (c condition, reported bool) {
	safe, check := conditionOf(v1alpha1.ConditionSafeToTakeOver), d.Status.Rollout.StandbyCheck
	if check == nil || check.Verdict == "" {
		return condition{}, false
	}
	const takesOver = "Revision %s takes over as soon as the other scheduler stops, but %s. "
	switch check.Verdict {
	case v1alpha1.RehearsalSafe:
		return safe.yes(v1alpha1.ReasonAsExpected, "Revision %s was rehearsed again: %s.", check.Revision, check.Message), true
	case v1alpha1.RehearsalHarmful:
		return safe.no(v1alpha1.ReasonRehearsalFailed, takesOver+"Fix the spec or those workloads before you stop that scheduler.", check.Revision, check.Message), true
	default:
		return safe.unknown(v1alpha1.ReasonRehearsalInconclusive, takesOver+"The rehearsal is tried again each hour.", check.Revision, check.Message), true
	}
}
