// Package advice says how far a config's latest edit has come, and what to do about it. It is pure.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/message"
)

// CheckOperator is a clause that says how to see whether the operator runs.
const CheckOperator = "check that the operator runs with 'kubectl get pods -n " + names.OperatorNamespace + "'"

// Standing is how far a config's latest edit has come.
type Standing int

const (
	// Underway is an edit that has not ended.
	Underway Standing = iota
	// Blocked is a failed write, a stalled rollout or a taken profile, which the operator's next try may or may not get past.
	Blocked
	// Succeeded is an edit that has had all the effect that it can have.
	Succeeded
	// Refused is a config that stays degraded until something else changes.
	Refused
	// Unconfirmed is an edit that has ended by its status, while the leases do not show a scheduler and an operator at work.
	Unconfirmed
)

// Assessment is a standing, and one line that says what to do about it.
type Assessment struct {
	Standing Standing
	Advice   string
}

// Warnings returns the status's warnings, and what could not be verified of the current revision.
func Warnings(config *v1alpha1.KubeSchedulerOperatorConfig) []string {
	warnings, unverified := slices.Clone(config.Status.Warnings), history.Current(config).Message
	if unverified != "" && !slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, unverified) }) {
		warnings = append(warnings, "revision "+config.Status.CurrentRevision+": "+unverified)
	}
	return warnings
}

// Command quotes one of our commands as it is typed for a config.
func Command(config *v1alpha1.KubeSchedulerOperatorConfig, command string, flags ...string) string {
	if config.Name != v1alpha1.PrimaryName {
		command += " " + config.Name
	}
	return "'" + version.Program() + " " + strings.Join(append([]string{command}, flags...), " ") + "'"
}

func editCommand(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	return "'kubectl edit ksoc " + config.Name + "'"
}

// NeedsSpecs says whether the advice depends on the stored revisions.
func NeedsSpecs(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	standing := Assess(config, nil).Standing
	return standing == Refused || history.DegradedReason(config) == v1alpha1.ReasonProfileConflict || standing == Succeeded && wentAheadWithHarm(config)
}

// Assess goes by the status alone. It reads stored only if NeedsSpecs.
func Assess(config *v1alpha1.KubeSchedulerOperatorConfig, stored history.Specs) Assessment {
	return assess(config, stored, "")
}

func assess(config *v1alpha1.KubeSchedulerOperatorConfig, stored history.Specs, caveat string) Assessment {
	status, degraded := &config.Status, history.DegradedReason(config)
	progressing, active := rollout.Condition(status, v1alpha1.ConditionProgressing), rollout.Condition(status, v1alpha1.ConditionActive)
	switch {
	// A failed sync leaves observedGeneration, and the other conditions, as they were.
	case degraded == v1alpha1.ReasonForeignObject:
		return Assessment{Blocked, "An object that this config does not own is in the way, and a running scheduler may depend on it: hand it over as above if it was made for this config, and the operator carries on by itself."}
	case degraded == v1alpha1.ReasonSyncFailed:
		return Assessment{Blocked, "The operator cannot write what this config needs: fix the cause above, and it carries on by itself."}
	case degraded == v1alpha1.ReasonRolloutStalled && !history.Stale(config):
		return Assessment{Blocked, "The rollout has stalled: fix the cause above, and the operator carries on by itself."}
	case history.Stale(config):
		return Assessment{Underway, "The operator has not taken up the latest edit: if that lasts, " + CheckOperator + "."}
	// Degraded stays true while a rejected revision is tried again.
	case rollout.IsTrue(status, v1alpha1.ConditionProgressing):
		return Assessment{Underway, "A change is on its way: follow it with " + Command(config, "status --wait") + "."}
	case approvalUnseen(config):
		return Assessment{Underway, "Revision " + status.RequestedRevision + " is approved, and the operator has not acted on that yet: if that lasts, " + CheckOperator + "."}
	// The edit by which the other config gives the profile up may be saved a moment after this one.
	case degraded == v1alpha1.ReasonProfileConflict:
		return Assessment{Blocked, "Your edit waits for a profile that another config provides, and goes ahead by itself once that config has given it up. " +
			"If it will not, rename the profile with " + editCommand(config) + orUndo(config, stored) + "."}
	case degraded != "":
		return Assessment{Refused, strings.TrimSpace(remedy(config, degraded, stored) + " " + Stranding(config, history.Stranded(config)))}
	case progressing.Reason == v1alpha1.ReasonUnmanaged:
		return Assessment{Succeeded, "Edits have no effect while the config is Unmanaged: set managementState: Managed to apply them."}
	case progressing.Reason == v1alpha1.ReasonRemoved:
		return Assessment{Succeeded, "The scheduler is removed: set managementState: Managed to bring it back."}
	case history.Yielding(config):
		return Assessment{Succeeded, "Edits have no effect while OpenShift's own scheduler operator is installed: set takeover: Always to run beside it."}
	case rollout.Condition(status, v1alpha1.ConditionSafeToTakeOver).Reason == v1alpha1.ReasonRehearsalFailed:
		return Assessment{Succeeded, "Your edit has no effect yet, and would now harm workloads: fix it with " + editCommand(config) + " before you stop the other scheduler."}
	case active.Reason == v1alpha1.ReasonOtherSchedulerWithoutLease:
		return Assessment{Succeeded, "Edits have no effect while a scheduler without a lease provides default-scheduler: stop it, or use a secondary config."}
	case active.Reason == v1alpha1.ReasonOtherSchedulerWithOwnLease:
		return Assessment{Succeeded, "Edits have no effect while a scheduler with a lease of its own provides default-scheduler: use a secondary config."}
	case active.Reason == v1alpha1.ReasonLeaseHeldByOtherScheduler:
		return Assessment{Succeeded, noEffectYet(config, status.Leader)}
	case !rollout.IsTrue(status, v1alpha1.ConditionAvailable) || !isActive(config):
		return Assessment{Underway, "No pod of this config is scheduling: if that lasts, look at 'kubectl get pods -n " + names.Namespace + "'."}
	case len(history.Stranded(config)) > 0:
		return Assessment{Succeeded, Stranding(config, history.Stranded(config))}
	case len(history.Sent(config)) > 0:
		return Assessment{Succeeded, Sent(history.Sent(config))}
	default:
		return Assessment{Succeeded, inEffect(config, stored, caveat)}
	}
}

// HandingOver is the assessment of a stopped edit that history.Taker finds a taker for.
func HandingOver(taker string) Assessment {
	return Assessment{Underway, "Config " + taker + " is taking over a profile that this edit gives up, and the edit is then tried again by itself."}
}

// approvalUnseen says whether the status is older than an approval. An annotation does not change the generation.
func approvalUnseen(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return history.Approved(config) && history.StoppedByRehearsal(config) && history.DegradedReason(config) == history.Rejection(config).Reason
}

func isActive(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return rollout.IsTrue(&config.Status, v1alpha1.ConditionActive)
}

func noEffectYet(config *v1alpha1.KubeSchedulerOperatorConfig, leader string) string {
	return fmt.Sprintf("Your edit has no effect yet, because the scheduler on %s leads: stop that one, and revision %s takes over.", leader, config.Status.CurrentRevision)
}

func inEffect(config *v1alpha1.KubeSchedulerOperatorConfig, stored history.Specs, caveat string) string {
	start := "Revision " + config.Status.CurrentRevision + " is in effect for new pods"
	switch result, entry := history.Rehearsal(config), history.Current(config); {
	case wentAheadWithHarm(config):
		return fmt.Sprintf("%s, but %s: fix it with %s%s.", start, message.Harm(result), editCommand(config), orUndo(config, stored))
	case history.StrandingUnknown(config) != "":
		return start + ", but it is unknown whether it strands pods: see the condition StrandingPods, and watch for pods that stay Pending."
	case entry.Approved:
		return start + ", but by an approval and not by a safe rehearsal, so watch for pods that stay Pending."
	case result != nil && result.Verdict != v1alpha1.RehearsalSafe && result.RehearsedPods == 0:
		return start + ", but it was not rehearsed: see the warnings above, and watch for pods that stay Pending."
	case result != nil && result.Verdict != v1alpha1.RehearsalSafe:
		return start + ", but it was rehearsed only in part: see the warnings above, and watch for pods that stay Pending."
	case entry.Message != "":
		return start + ", but not everything could be verified: see the warnings above."
	case result == nil && rehearsalsOff(&config.Spec) != "":
		return fmt.Sprintf("%s, but edits are not rehearsed under %s, so watch for pods that stay Pending.", start, rehearsalsOff(&config.Spec))
	case result != nil && result.CrowdedWorkloads > 0:
		return start + ", but some workloads may lose their redundancy as they restart: see the warnings above."
	case caveat != "":
		return start + ", " + caveat + ": see the warnings above."
	default:
		return start + "; there is nothing more to do."
	}
}

func remedy(config *v1alpha1.KubeSchedulerOperatorConfig, reason string, stored history.Specs) string {
	fix := "fix it with " + editCommand(config)
	if rejection := history.Rejection(config); rejection != nil && rejection.RetryAt != nil {
		fix = "fix the cause and the operator retries by itself"
	}
	switch reason {
	case v1alpha1.ReasonRemovalHeld:
		return fmt.Sprintf("The removal is held: start another scheduler, then run 'kubectl annotate ksoc %s %s=true'.", config.Name, v1alpha1.ConfirmRemovalAnnotation)
	case v1alpha1.ReasonRivalScheduler:
		return "Two schedulers bind the same pods: stop the other one, or remove this config."
	case v1alpha1.ReasonReplicasUnavailable:
		return "Scheduler pods are missing: look at 'kubectl describe pods -n " + names.Namespace + "'."
	case v1alpha1.ReasonRehearsalInconclusive:
		return fmt.Sprintf("Your edit is held, because its rehearsal could not show that it is safe: fix the cause above and the operator retries by itself, "+
			"or let it through with %s%s.", Command(config, "approve"), orUndo(config, stored))
	case v1alpha1.ReasonRehearsalFailed:
		return fmt.Sprintf("Your edit is not in effect, because %s: %s%s.", message.Harm(history.Rehearsal(config)), fix, orUndo(config, stored))
	default:
		return "Your edit is not in effect: " + fix + orUndo(config, stored) + "."
	}
}

func orUndo(config *v1alpha1.KubeSchedulerOperatorConfig, stored history.Specs) string {
	if !history.CanRollBack(config, stored) {
		return ""
	}
	return ", or undo it with " + Command(config, "rollback")
}
