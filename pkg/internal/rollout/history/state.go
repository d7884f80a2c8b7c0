// Package history reads from a config's status where its edits stand, and which revision a rollback returns to.
// It is pure.
package history

import (
	"slices"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// Stale says whether the status is that of an earlier edit.
func Stale(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return config.Status.ObservedGeneration != config.Generation
}

// Settled says whether the spec asks for the current revision.
func Settled(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return !Stale(config) && config.Status.CurrentRevision != "" && config.Status.RequestedRevision == config.Status.CurrentRevision
}

// Yielding says whether a config runs nothing because of takeover: IfAlone.
func Yielding(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	progressing := rollout.Condition(&config.Status, v1alpha1.ConditionProgressing)
	return progressing.Reason == v1alpha1.ReasonStandby && config.Status.RequestedRevision == ""
}

// DegradedReason is empty for a config that is not degraded.
func DegradedReason(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	if !rollout.IsTrue(&config.Status, v1alpha1.ConditionDegraded) {
		return ""
	}
	return rollout.Condition(&config.Status, v1alpha1.ConditionDegraded).Reason
}

// Rejection returns the failure of the revision that the spec asks for, or nil. The status may still hold that of
// an earlier spec.
func Rejection(config *v1alpha1.KubeSchedulerOperatorConfig) *v1alpha1.Rejection {
	if rejection := config.Status.Rollout.Rejection; rejection != nil && rejection.Revision == config.Status.RequestedRevision {
		return rejection
	}
	return nil
}

// Rehearsal returns the result for the revision that the spec asks for, or nil. The status may still hold that of
// an edit that was undone.
func Rehearsal(config *v1alpha1.KubeSchedulerOperatorConfig) *v1alpha1.Rehearsal {
	if result := config.Status.Rehearsal; result != nil && !Stale(config) && result.Revision == config.Status.RequestedRevision {
		return result
	}
	return nil
}

// Stranded returns the workloads with pending pods that only the current revision refuses.
func Stranded(config *v1alpha1.KubeSchedulerOperatorConfig) []v1alpha1.StrandedWorkload {
	if watch := config.Status.Rollout.StrandingWatch; watch != nil {
		return slices.Clone(watch.Stranded)
	}
	return nil
}

// Sent returns the workloads with pending pods that pod rules have sent to the config, and that the default scheduler would place.
func Sent(config *v1alpha1.KubeSchedulerOperatorConfig) []v1alpha1.StrandedWorkload {
	if watch := config.Status.Rollout.RuleWatch; watch != nil {
		return slices.Clone(watch.Stranded)
	}
	return nil
}

// StrandingUnknown is a sentence on why it is not known whether pods are stranded, or "" if it is.
func StrandingUnknown(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	if stranding := rollout.Condition(&config.Status, v1alpha1.ConditionStrandingPods); stranding.Status == operatorv1alpha1.ConditionUnknown {
		return stranding.Message
	}
	return ""
}

// Current returns how the current revision's rollout ended, or the zero value. Its message is what was not verified.
func Current(config *v1alpha1.KubeSchedulerOperatorConfig) v1alpha1.RevisionOutcome {
	for _, entry := range config.Status.History {
		if entry.Revision == config.Status.CurrentRevision && rollout.Good(entry.Outcome) {
			return entry
		}
	}
	return v1alpha1.RevisionOutcome{}
}

// CurrentSpec returns the current revision's spec as far as the config itself holds it, or nil.
func CurrentSpec(config *v1alpha1.KubeSchedulerOperatorConfig) *v1alpha1.KubeSchedulerOperatorConfigSpec {
	if Settled(config) {
		return config.Spec.DeepCopy()
	}
	kept, spec := config.Status.Rollout.CurrentSpec, &v1alpha1.KubeSchedulerOperatorConfigSpec{}
	if kept == nil || guard.Unmarshal(kept.Raw, spec) != nil {
		return nil
	}
	return spec
}
