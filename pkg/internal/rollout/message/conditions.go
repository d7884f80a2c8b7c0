package message

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// SyncFailed is the Degraded condition for a child that could not be written.
func SyncFailed(err error) operatorv1alpha1.OperatorCondition {
	degraded := conditionOf(v1alpha1.ConditionDegraded)
	if foreign := (*reconcile.ForeignError)(nil); errors.As(err, &foreign) {
		return degraded.yes(v1alpha1.ReasonForeignObject,
			"%s. If it was made for this config, annotate it with %s. Otherwise give that object or this config another name.", wording.Clip(err.Error()), foreign.HandOver)
	}
	return degraded.yes(v1alpha1.ReasonSyncFailed, "%s. The operator keeps trying.", wording.Clip(err.Error()))
}

type condition = operatorv1alpha1.OperatorCondition

// conditionOf is a condition's type, from which its values are made.
type conditionOf string

func (t conditionOf) yes(reason, format string, args ...any) condition {
	return condition{Type: string(t), Status: operatorv1alpha1.ConditionTrue, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (t conditionOf) no(reason, format string, args ...any) condition {
	c := t.yes(reason, format, args...)
	c.Status = operatorv1alpha1.ConditionFalse
	return c
}

func (t conditionOf) unknown(reason, format string, args ...any) condition {
	c := t.yes(reason, format, args...)
	c.Status = operatorv1alpha1.ConditionUnknown
	return c
}

const (
	yieldingMessage = "OpenShift's own scheduler operator is installed, so by takeover: IfAlone this config runs no pods. Set takeover: Always to run it."
	removedMessage  = "The scheduler is removed."
)

func (d writer) keptOffMessage() string {
	if !d.BarredByRival() {
		return "A scheduler that takes no lease provides default-scheduler, so this config stays off. Stop that scheduler, or use a secondary config."
	}
	return fmt.Sprintf("A scheduler with a lease of its own, %s/%s, provides default-scheduler, so this config stays off. "+
		"Use a secondary config, or delete that lease if its scheduler is gone for good.", d.RivalLease.Namespace, d.RivalLease.Name)
}

func (d writer) available() condition {
	available := conditionOf(v1alpha1.ConditionAvailable)
	switch {
	case d.Mode == rollout.Removed:
		return available.no(v1alpha1.ReasonRemoved, removedMessage)
	case d.Mode == rollout.Yielding:
		return available.yes(v1alpha1.ReasonStandby, yieldingMessage)
	case d.CountReady(d.Schedulers("")) > 0:
		return available.yes(v1alpha1.ReasonAsExpected, "A scheduler pod is ready.")
	case d.KeptOff():
		return available.no(v1alpha1.ReasonStandby, "%s", d.keptOffMessage())
	default:
		return available.no(v1alpha1.ReasonNoReadyPods, "No scheduler pod is ready.")
	}
}

func (d writer) progressing(plan rollout.Plan) condition {
	progressing, state := conditionOf(v1alpha1.ConditionProgressing), &d.Status.Rollout
	switch {
	case d.Mode == rollout.Unmanaged:
		return progressing.no(v1alpha1.ReasonUnmanaged, "managementState is Unmanaged, so edits have no effect.")
	case d.Mode != rollout.Managed && plan.Hold:
		return progressing.yes(v1alpha1.ReasonRemoving, "The scheduler's pods are stopping.")
	case d.Mode == rollout.Removed:
		return progressing.no(v1alpha1.ReasonRemoved, removedMessage)
	case d.Mode == rollout.Yielding:
		return progressing.no(v1alpha1.ReasonStandby, yieldingMessage)
	case state.Canary != nil && state.Canary.Step == v1alpha1.StepVerified && d.KeptOff():
		return progressing.no(v1alpha1.ReasonStandby, "%s", d.keptOffMessage())
	case state.Canary != nil && state.Canary.Step == v1alpha1.StepVerified:
		return progressing.yes(v1alpha1.ReasonVerifying, "Revision %s passed its canary; %s.", state.Canary.Revision, d.Clause(d.Edit.Finding, nil))
	case state.Canary != nil:
		waits := d.Clause(d.Edit.Finding, state.Canary)
		if d.Edit.Alongside.Reason != rollout.NoReason {
			waits += "; " + d.Clause(d.Edit.Alongside, nil)
		}
		return progressing.yes(v1alpha1.ReasonVerifying, "Verifying revision %s: %s.", state.Canary.Revision, waits)
	case state.Promotion != nil:
		verb := map[v1alpha1.Step]string{
			v1alpha1.StepPromoting: "Promoting", v1alpha1.StepConfirming: "Confirming",
			v1alpha1.StepRollingBack: "Returning to", v1alpha1.StepScaling: "Scaling",
		}[state.Promotion.Step]
		return progressing.yes(v1alpha1.ReasonRollingOut, "%s revision %s: %s.", verb, state.Promotion.Revision, d.Clause(d.Serving.Finding, nil))
	case d.Status.CurrentRevision == "":
		return progressing.no(v1alpha1.ReasonAsExpected, "No revision is rolled out.")
	case d.Election.Foreign():
		return progressing.no(v1alpha1.ReasonStandby, "Revision %s is rolled out, but has no effect while another scheduler leads.", d.Status.CurrentRevision)
	default:
		return progressing.no(v1alpha1.ReasonAsExpected, "Revision %s is rolled out.", d.Status.CurrentRevision)
	}
}

func (d writer) degraded(plan rollout.Plan) condition {
	degraded, state := conditionOf(v1alpha1.ConditionDegraded), &d.Status.Rollout
	healthy := degraded.no(v1alpha1.ReasonAsExpected, "")
	switch {
	case d.RemovalHeld():
		return degraded.yes(v1alpha1.ReasonRemovalHeld,
			"This config schedules the cluster's pods, so it stays. Start another scheduler, then annotate the config with %s=true.", v1alpha1.ConfirmRemovalAnnotation)
	case d.Mode != rollout.Managed && d.Mode != rollout.Unmanaged && len(d.Undeleted) > 0:
		return SyncFailed(d.Undeleted[slices.Min(slices.Collect(maps.Keys(d.Undeleted)))])
	case d.Mode != rollout.Removed && d.Election.Ours && d.Rival().Held():
		return degraded.yes(v1alpha1.ReasonRivalScheduler, "The scheduler on %s holds lease %s/%s, and binds pods beside this config's, so nodes can be overfilled. "+
			"Stop that scheduler, or remove this config.", wording.Clip(d.Rival().Holder), d.RivalLease.Namespace, d.RivalLease.Name)
	case d.Mode == rollout.Removed || d.Mode == rollout.Unmanaged:
		return healthy
	case d.Requested == nil:
		return degraded.yes(v1alpha1.ReasonInvalidConfig, "%s %s", strings.Join(terminated(sentences(d.Problems.Errors)), "\n"), d.stillServing())
	case d.Mode == rollout.Managed && !d.Asks(rollout.Deployed(d.Status)) && d.Conflict() != nil:
		return degraded.yes(v1alpha1.ReasonProfileConflict, "Config %s provides profile %s; rename the profile here, or remove it there. %s",
			d.Conflict().Config, d.Conflict().Profile, d.stillServing())
	case d.Rejection() != nil:
		return degraded.yes(state.Rejection.Reason, "%s", d.rejectionMessage(state.Rejection))
	case plan.KeepDeployment && rollout.Deployed(d.Status) != "":
		return degraded.yes(v1alpha1.ReasonSyncFailed, "The ConfigMap of revision %s is lost, so its pods cannot restart. A new edit replaces it.", rollout.Deployed(d.Status))
	case state.ShortSince != nil && d.Reached(state.ShortSince.Add(rollout.ShortLimit)):
		return degraded.yes(v1alpha1.ReasonReplicasUnavailable, "%s", d.shortageMessage())
	}
	for _, child := range slices.Sorted(maps.Keys(d.Refusals)) {
		// A canary, a probe or a rehearsal that is refused is for its gate to speak of.
		if !strings.HasPrefix(child, "Pod/") && !strings.HasPrefix(child, "Secret/"+names.RehearsalName(d.Config.Name, "")) && child != d.authenticationReader() {
			return SyncFailed(d.Refusals[child])
		}
	}
	if wait := d.Stalled(); wait != nil {
		return degraded.yes(v1alpha1.ReasonRolloutStalled, "%s", d.stallMessage(wait))
	}
	return healthy
}

// authenticationReader is the one child that a scheduler can do without.
func (d writer) authenticationReader() string {
	return "RoleBinding/" + names.SharedName(d.Config.Name)
}

func (d writer) stallMessage(wait *rollout.Wait) string {
	next := "Fix the cause, and the rollout goes on by itself."
	if wait.Reason == rollout.CanaryUnplaced {
		next = "Make room on a node, or set spec.tolerations, spec.nodeSelector or spec.resources so that one fits."
	}
	return fmt.Sprintf("The rollout of revision %s has stalled: %s. %s %s", wait.Attempt.Revision, d.Clause(wait.Finding, wait.Attempt), d.stillServing(), next)
}

func terminated(lines []string) []string {
	for i, line := range lines {
		if !strings.HasSuffix(line, "?") {
			lines[i] = line + "."
		}
	}
	return lines
}

func (d writer) rejectionMessage(r *v1alpha1.Rejection) string {
	if r.Reason == v1alpha1.ReasonRehearsalInconclusive {
		return fmt.Sprintf("Revision %s is held: %s. %s The rehearsal is tried again with backoff. Fix the cause, undo the edit, or run '%s' to go ahead unchecked.",
			r.Revision, r.Message, d.stillServing(), d.command("approve"))
	}
	what, next := "was rejected", "Fix the spec, or change forceRedeploymentReason to try again."
	if r.Reason == v1alpha1.ReasonRolledBack {
		what = "was rolled back"
	}
	if r.RetryAt != nil {
		next = "Fix the cause or the spec; the revision is tried again with backoff."
	}
	if r.Reason == v1alpha1.ReasonRehearsalFailed {
		if r.RetryAt == nil {
			next = "Fix the spec; the revision is tried again if the nodes change, or if you change forceRedeploymentReason."
		}
		next += fmt.Sprintf(" To go ahead anyway, run '%s', or set rehearsalPolicy: Warn for all edits.", d.command("approve"))
		// A retry that could not be rehearsed has replaced the findings.
		if result := d.Status.Rehearsal; result != nil && result.Revision == r.Revision && len(result.Findings) > 0 {
			return fmt.Sprintf("Revision %s was rejected. In a rehearsal:\n  %s\n%s %s", r.Revision, strings.Join(harmClauses(result), "\n  "), d.stillServing(), next)
		}
	}
	return fmt.Sprintf("Revision %s %s: %s. %s %s", r.Revision, what, r.Message, d.stillServing(), next)
}

// command is one of ours for this config. The primary's name can be left out.
func (d writer) command(verb string) string {
	if d.Config.Name == v1alpha1.PrimaryName {
		return names.OperatorName + " " + verb
	}
	return names.OperatorName + " " + verb + " " + d.Config.Name
}

func (d writer) shortageMessage() string {
	pods := d.WantedSchedulers()
	message := fmt.Sprintf("Only %d of %d scheduler pods are ready", d.CountReady(pods), d.Status.Replicas)
	cause := d.replicaFailure()
	for _, pod := range pods {
		cause = cmp.Or(cause, podTrouble(pod))
	}
	if cause != "" {
		message += ": " + cause
	}
	return message + d.lostNodeClause() + "."
}

func (d writer) stillServing() string {
	switch id := cmp.Or(d.Status.CurrentRevision, rollout.Deployed(d.Status)); {
	case id == "":
		return "This config runs no scheduler."
	case d.Status.Rollout.Promotion == nil && d.Election.Pod != nil && names.RevisionOf(d.Election.Pod) != id:
		return fmt.Sprintf("Revision %s should serve, but pod %s of revision %s still leads.", id, d.Election.Pod.Name, names.RevisionOf(d.Election.Pod))
	case d.CountReady(d.Schedulers("")) == 0:
		return fmt.Sprintf("Revision %s should serve, but none of its pods is ready.", id)
	case d.Election.Foreign():
		return fmt.Sprintf("Revision %s keeps standing by.", id)
	default:
		return fmt.Sprintf("Revision %s keeps serving.", id)
	}
}

func (d writer) active() condition {
	active := conditionOf(v1alpha1.ConditionActive)
	switch {
	case d.Election.Ours:
		return active.yes(v1alpha1.ReasonAsExpected, "Pod %s holds the lease.", d.Election.Holder)
	case d.Mode == rollout.Removed:
		return active.no(v1alpha1.ReasonRemoved, removedMessage)
	case d.Election.Foreign():
		return active.no(v1alpha1.ReasonLeaseHeldByOtherScheduler, "The scheduler on %s holds lease %s/%s, so edits have no effect until it stops.",
			wording.Clip(d.Election.Holder), d.Lease.Namespace, d.Lease.Name)
	case d.Mode == rollout.Yielding:
		return active.no(v1alpha1.ReasonStandby, yieldingMessage)
	case d.BarredByRival():
		return active.no(v1alpha1.ReasonOtherSchedulerWithOwnLease, "%s", d.keptOffMessage())
	case d.KeptOff():
		return active.no(v1alpha1.ReasonOtherSchedulerWithoutLease, "%s", d.keptOffMessage())
	default:
		return active.no(v1alpha1.ReasonLeaseNotHeld, "No scheduler holds the lease.")
	}
}

// untilEdited are the reasons of Degraded that last. The cluster-version operator would stop at them halfway through an upgrade.
var untilEdited = []string{
	v1alpha1.ReasonInvalidConfig, v1alpha1.ReasonProfileConflict, v1alpha1.ReasonCanaryFailed, v1alpha1.ReasonRehearsalFailed,
	v1alpha1.ReasonRolledBack, v1alpha1.ReasonRemovalHeld, v1alpha1.ReasonForeignObject, v1alpha1.ReasonRolloutStalled,
	v1alpha1.ReasonRehearsalInconclusive,
}

func (d writer) upgradeable(degraded condition) condition {
	upgradeable, spec, name := conditionOf(v1alpha1.ConditionUpgradeable), &d.Config.Spec, d.Config.Name
	switch {
	case d.Mode == rollout.Unmanaged:
		return upgradeable.no(v1alpha1.ReasonUnmanaged,
			"Config %s is Unmanaged, so its scheduler does not follow the cluster's version. Set managementState: Managed before upgrading.", name)
	case d.Mode == rollout.Managed && (spec.Version != "" || spec.ImagePullSpec != ""):
		return upgradeable.no(v1alpha1.ReasonVersionPinned,
			"Config %s pins its scheduler's image, so it does not follow the cluster's version. Remove version and imagePullSpec before upgrading.", name)
	case slices.Contains(untilEdited, degraded.Reason):
		return upgradeable.no(v1alpha1.ReasonEditNotInEffect, "The last edit of config %s is not in effect (%s), so its scheduler would not follow an upgrade. "+
			"Fix or undo the edit first; 'kubectl describe ksoc %s' says what is wrong.", name, degraded.Reason, name)
	default:
		return upgradeable.yes(v1alpha1.ReasonAsExpected, "")
	}
}

// strandingPods is reported only once it has been true or unknown.
func (d writer) strandingPods() (c condition, reported bool) {
	stranding, byEdit, byRules := conditionOf(v1alpha1.ConditionStrandingPods), d.strandedByEdit(), d.strandedByRules()
	sent := ""
	if len(byRules) > 0 {
		sent = Sent(byRules, len(byRules)) + ". " + SentRemedy
	}
	switch cause, rules := d.whyStrandingUnknown(), d.Status.Rollout.RuleWatch; {
	case len(byEdit) > 0:
		undo := "Undo the edit in spec"
		if previous := d.Status.Rollout.StrandingWatch.Previous; previous != "" {
			undo = fmt.Sprintf("Undo the edit with '%s --to %s'", d.command("rollback"), previous)
		}
		edit := fmt.Sprintf("%s. %s, or change those pods.", Stranding(d.Status, byEdit, len(byEdit)), undo)
		return stranding.yes(v1alpha1.ReasonRefusedByEdit, "%s", strings.TrimSpace(edit+" "+sent)), true
	case sent != "":
		return stranding.yes(v1alpha1.ReasonSentByRule, "%s", sent), true
	case cause != "":
		return stranding.unknown(v1alpha1.ReasonCheckInconclusive, "It is not known whether revision %s leaves pods pending that the one before it would place, because %s.",
			d.Status.CurrentRevision, wording.Clip(cause)), true
	case rules != nil && rules.Error != "":
		return stranding.unknown(v1alpha1.ReasonCheckInconclusive, "It is not known whether the default scheduler would place pending pods that pod rules have sent to this one, because %s.",
			wording.Clip(rules.Error)), true
	default:
		return stranding.no(v1alpha1.ReasonAsExpected, ""), rollout.Condition(d.Status, v1alpha1.ConditionStrandingPods).Type != ""
	}
}

func (d writer) strandedByEdit() []v1alpha1.StrandedWorkload {
	return ptr.Deref(d.Status.Rollout.StrandingWatch, v1alpha1.StrandingWatch{}).Stranded
}

func (d writer) strandedByRules() []v1alpha1.StrandedWorkload {
	return ptr.Deref(d.Status.Rollout.RuleWatch, v1alpha1.RuleWatch{}).Stranded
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
