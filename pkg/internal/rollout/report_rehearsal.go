package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// worded returns a copy of a rehearsal's result with its message. Where there is no result, why says what went wrong.
func (f facts) worded(result *v1alpha1.Rehearsal, why Finding) *v1alpha1.Rehearsal {
	if result == nil {
		result = &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalInconclusive, Error: f.clause(why)}
	}
	result = result.DeepCopy()
	covered := fmt.Sprintf("%d of %s", result.RehearsedPods, count(result.Pods, "pod"))
	switch {
	case why.Reason == SchedulesAlike || why.Reason == ProfilesUnused:
		result.Message = f.clause(why)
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
		result.Message = fmt.Sprintf("its rehearsal found no harm to %s in %s", count(result.Pods, "pod"), count(result.Workloads, "workload"))
	}
	if result.NodesUsed > 0 && result.Verdict != v1alpha1.RehearsalHarmful && result.Pods > 0 {
		result.Message += fmt.Sprintf("; once every workload has restarted, %s in use in place of %d", count(result.NodesUsed, "node"), result.NodesUsedToday)
	}
	return result
}

// checkDoubt says why a check for stranded pods that names none has not cleared them all. It is empty if it has.
func checkDoubt(result *v1alpha1.Rehearsal) string {
	switch {
	case result.Error != "" || len(result.Findings) > 0 || result.Verdict == v1alpha1.RehearsalSafe:
		return result.Error
	case result.Verdict == v1alpha1.RehearsalHarmful:
		return "the check found stranded pods, but could not name them"
	case result.OutOfTime:
		return fmt.Sprintf("the check ran out of time after %d of %s", result.RehearsedPods, count(result.Pods, "pod"))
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
		fate, pods := "stay Pending", count(found.Pods, "pod")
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
		parts = append(parts, count(more, "workload")+" would be harmed, which preview lists")
	case more > 0:
		parts = append(parts, fmt.Sprintf("and %s would be harmed, which preview lists", count(more, "more workload")))
	}
	return parts
}

func rehearsalClause(found Finding) string {
	switch found.Reason {
	case RehearsalStarting:
		return "its rehearsal is starting"
	case RehearsalRunning:
		if found.Total == 0 {
			return "its rehearsal is starting"
		}
		return fmt.Sprintf("its rehearsal has placed %d of %d pods", found.Done, found.Total)
	case SchedulesAlike:
		return "it needs no rehearsal, because it changes nothing that decides where pods go"
	case ProfilesUnused:
		return "it needs no rehearsal, because no pod names its profiles"
	case ApprovedAnyway:
		return "it was approved, although " + cmp.Or(found.Subject, "it was not rehearsed")
	case ServedBefore:
		return "it went ahead as a return to what had served before, although " + found.Subject
	case OnlyFollows:
		return "it went ahead because it only follows the cluster or a Secret, although " + found.Subject
	case NoOtherScheduler:
		return "it went ahead because the cluster had no scheduler, although " + found.Subject
	case RehearsalSays, NotShownSafe:
		return cmp.Or(found.Subject, "its rehearsal has no result")
	case HarmStands:
		return "an earlier rehearsal found harm, and this time " + found.Subject
	case BaselineLost:
		return "the revision to compare with is lost"
	case ImageUnknown:
		return "the operator runs outside a pod, and OPERATOR_IMAGE does not name its image"
	case RehearsalTooLarge:
		return "its file and the serving one are too large for one Secret"
	case RehearsalRefused:
		return "the rehearsal's pod cannot be created"
	case RehearsalUnplaced:
		return "the rehearsal's pod got no node"
	case RehearsalNodeLost:
		return "the rehearsal's node is not ready"
	case RehearsalDeleted:
		return "the rehearsal's pod was deleted"
	case RehearsalBroke:
		return "the rehearsal broke off"
	case RehearsalLate:
		return "the rehearsal had no result after " + seconds(found.Limit)
	}
	return ""
}

// strandingPods is reported only once it has been true or unknown.
func (f facts) strandingPods() (c condition, reported bool) {
	stranding, watch := conditionOf(v1alpha1.ConditionStrandingPods), f.watch()
	if cause := f.whyStrandingUnknown(); cause != "" {
		return stranding.unknown(v1alpha1.ReasonCheckInconclusive, "It is not known whether revision %s leaves pods pending that the one before it would place, because %s.",
			f.Status.CurrentRevision, wording.Clip(cause)), true
	}
	if watch == nil || len(watch.Stranded) == 0 {
		return stranding.no(v1alpha1.ReasonAsExpected, ""), Condition(f.Status, v1alpha1.ConditionStrandingPods).Type != ""
	}
	var workloads []string
	for _, stranded := range watch.Stranded {
		if !slices.Contains(workloads, stranded.Workload) {
			workloads = append(workloads, stranded.Workload)
		}
	}
	previous, undo := "the default preset", "Undo the edit in spec"
	if watch.Previous != "" {
		previous, undo = "revision "+watch.Previous, fmt.Sprintf("Undo the edit with '%s --to %s'", f.command("rollback"), watch.Previous)
	}
	return stranding.yes(v1alpha1.ReasonRefusedByEdit, "Revision %s leaves pods of %s pending, which %s would place. %s, or change those pods.",
		f.Status.CurrentRevision, wording.Clip(strings.Join(workloads, ", ")), previous, undo), true
}

func (f facts) whyStrandingUnknown() string {
	switch watch, last := f.watch(), f.GoodOutcome(f.Status.CurrentRevision); {
	case watch == nil || len(watch.Stranded) > 0:
		return ""
	case watch.Error == "" && !f.WaitingKnown && last != nil && f.Reached(f.Deadline(ShortLimit, last.FinishedAt.Time)):
		return "the operator cannot list the pending pods"
	default:
		return watch.Error
	}
}

// safeToTakeOver is reported only for a standby whose daily rehearsal has had a result.
func (f facts) safeToTakeOver() (c condition, reported bool) {
	safe, check := conditionOf(v1alpha1.ConditionSafeToTakeOver), f.standbyCheck()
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

func count(n int32, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
