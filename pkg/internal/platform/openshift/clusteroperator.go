package openshift

import (
	"fmt"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/openshift/library-go/pkg/config/clusteroperator/v1helpers"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

const (
	// ClusterOperatorName is ours.
	ClusterOperatorName = "scheduler"
	// StockClusterOperatorName is that of OpenShift's own scheduler operator.
	StockClusterOperatorName = "kube-scheduler"

	versionName       = "operator"
	reasonNoScheduler = "NoScheduler"

	// patience is how long the primary may be in a trouble that an ordinary upgrade brings: a node reboots,
	// an API server restarts.
	patience = 2 * time.Minute
)

// Seen is what the ClusterOperator's status follows from. Secondaries are no part of it.
type Seen struct {
	Stored configv1.ClusterOperatorStatus
	// Release is this operator's version, or "" if it was not installed as a payload.
	Release string
	// Primary is nil if there is none.
	Primary *v1alpha1.KubeSchedulerOperatorConfig
	// Requested is the revision that this operator makes of the primary's spec, or "" for an invalid one. The
	// primary's status may still be the last operator's.
	Requested                 string
	OperatorPods, PrimaryPods []*corev1.Pod
	// StockOperator is true while OpenShift's own scheduler operator is installed, and OtherLeader while a scheduler that is
	// not ours holds a stock lease.
	StockOperator, OtherLeader bool
}

type condition = configv1.ClusterOperatorStatusCondition

// Status returns the ClusterOperator's status, and whether it may change by the mere passing of time.
func Status(seen Seen, now time.Time) (status configv1.ClusterOperatorStatus, waiting bool) {
	status = *seen.Stored.DeepCopy()
	status.RelatedObjects = relatedObjects()

	available, progressing := mirror(seen, configv1.OperatorAvailable, true), mirror(seen, configv1.OperatorProgressing, false)
	degraded, upgradeable := mirror(seen, configv1.OperatorDegraded, false), mirror(seen, configv1.OperatorUpgradeable, true)
	recent := func(c condition) bool { return now.Sub(c.LastTransitionTime.Time) < patience }

	switch absent := seen.Primary == nil || seen.Primary.Status.State == operatorv1alpha1.Removed; {
	case absent && !seen.StockOperator && !seen.OtherLeader:
		available.Status, available.Reason, waiting = configv1.ConditionFalse, reasonNoScheduler, true
		available.Message = "No scheduler provides default-scheduler, so new pods stay Pending. Create the config cluster, or set its managementState to Managed."
	case absent || available.Reason == v1alpha1.ReasonStandby:
		// A lease that runs out sends no event.
		available.Status, available.Reason, waiting = configv1.ConditionTrue, v1alpha1.ReasonAsExpected, absent && !seen.StockOperator
	case available.Status != configv1.ConditionTrue && recent(available) && v1helpers.IsStatusConditionTrue(status.Conditions, configv1.OperatorAvailable):
		available.Status, available.Reason, waiting = configv1.ConditionTrue, v1alpha1.ReasonAsExpected, true
	}
	if degraded.Status == configv1.ConditionTrue && recent(degraded) && isRetried(degraded, seen.Primary) {
		degraded, waiting = healthy(configv1.OperatorDegraded, false), true
	}

	if version := (configv1.OperandVersion{Name: versionName, Version: seen.Release}); seen.Release != "" && !slices.Contains(status.Versions, version) {
		if pending := oldPods(seen, now); pending == "" {
			status.Versions = []configv1.OperandVersion{version}
		} else {
			progressing.Status, progressing.Reason = configv1.ConditionTrue, v1alpha1.ReasonRollingOut
			progressing.Message, waiting = fmt.Sprintf("Working towards %s: %s.", seen.Release, pending), true
		}
	}
	for _, c := range []condition{available, progressing, degraded, upgradeable} {
		v1helpers.SetStatusCondition(&status.Conditions, c, instant(now.Truncate(time.Second)))
	}
	return status, waiting
}

// isRetried says whether the operator may yet overcome, by itself, what degrades the primary: a refused write, a failed pull.
func isRetried(degraded condition, primary *v1alpha1.KubeSchedulerOperatorConfig) bool {
	rejection := primary.Status.Rollout.Rejection
	return degraded.Reason == v1alpha1.ReasonSyncFailed || degraded.Reason == v1alpha1.ReasonRolloutStalled ||
		rejection != nil && rejection.Reason == degraded.Reason && rejection.RetryAt != nil
}

// instant is a clock that stands still, for library-go's helpers.
type instant time.Time

func (i instant) Now() time.Time                  { return time.Time(i) }
func (i instant) Since(t time.Time) time.Duration { return i.Now().Sub(t) }

func healthy(kind configv1.ClusterStatusConditionType, value bool) condition {
	c := condition{Type: kind, Status: configv1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected}
	if value {
		c.Status = configv1.ConditionTrue
	}
	return c
}

// mirror copies one of the primary's conditions. well is its value when nothing is wrong.
func mirror(seen Seen, kind configv1.ClusterStatusConditionType, well bool) condition {
	c := healthy(kind, well)
	if seen.Primary == nil {
		c.Message = "There is no config named cluster, so the operator runs no primary scheduler."
		return c
	}
	source := rollout.Condition(&seen.Primary.Status, string(kind))
	if source.Type == "" && kind == configv1.OperatorAvailable {
		return condition{Type: kind, Status: configv1.ConditionFalse, Reason: v1alpha1.ReasonNoReadyPods, LastTransitionTime: seen.Primary.CreationTimestamp}
	}
	c.Message, c.LastTransitionTime = source.Message, source.LastTransitionTime
	if source.Type != "" && string(source.Status) != string(c.Status) {
		c.Status, c.Reason = configv1.ConditionStatus(source.Status), source.Reason
	}
	return c
}

// oldPods says what keeps this release's version from being reported, or "" if nothing does.
func oldPods(seen Seen, now time.Time) string {
	for _, pod := range seen.OperatorPods {
		if version, ours := pod.Annotations[names.VersionAnnotation]; ours && version != seen.Release && rollout.MayRun(pod, now) {
			return "an operator pod of version " + version + " still runs"
		}
	}
	if seen.Primary == nil {
		return ""
	}
	const unfinished = "the primary scheduler is not rolled out yet"
	status := &seen.Primary.Status
	switch {
	case status.ObservedGeneration != seen.Primary.Generation || rollout.IsTrue(status, v1alpha1.ConditionProgressing):
		return unfinished
	case status.State != operatorv1alpha1.Managed || rollout.Condition(status, v1alpha1.ConditionAvailable).Reason == v1alpha1.ReasonStandby:
		return ""
	case seen.Requested == "" || status.CurrentRevision != seen.Requested:
		return unfinished
	}
	for _, pod := range seen.PrimaryPods {
		if names.RoleOf(pod) == names.RoleScheduler && names.RevisionOf(pod) != seen.Requested && rollout.MayRun(pod, now) {
			return "a scheduler pod of the last release still runs"
		}
	}
	return ""
}
