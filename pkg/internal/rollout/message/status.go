// Package message has the sentences of a config's status. It is pure. It imports package rollout, so no gate can call it.
package message

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// maxProblems keeps a file full of mistakes from filling the status.
const maxProblems = 25

type writer struct{ rollout.Decision }

// Of is the rollout.Wording.
func Of(d rollout.Decision) rollout.Writer { return writer{d} }

func (d writer) Report(plan rollout.Plan) v1alpha1.KubeSchedulerOperatorConfigStatus {
	status := *d.Status.DeepCopy()
	status.ObservedGeneration, status.Leader = d.Config.Generation, d.Election.Holder
	status.RequestedRevision, status.State = "", operatorv1alpha1.Managed
	switch {
	case d.Mode == rollout.Removed:
		status.State = operatorv1alpha1.Removed
	case d.Mode == rollout.Unmanaged:
		status.State = operatorv1alpha1.Unmanaged
	case d.Mode == rollout.Managed && d.Requested != nil:
		status.RequestedRevision = d.Requested.ID
	}
	status.Warnings = d.warnings()
	status.CurrentAvailability, status.TargetAvailability = d.availability(status.CurrentRevision), nil
	if target := cmp.Or(d.Status.Rollout.Canary, d.Status.Rollout.Promotion); target != nil {
		status.TargetAvailability = d.availability(target.Revision)
	}

	progressing, degraded := d.progressing(plan), d.degraded(plan)
	for _, c := range []condition{d.available(), progressing, degraded, d.active(), d.upgradeable(degraded)} {
		rollout.SetCondition(&status, c, d.Stamp())
	}
	if c, reported := d.strandingPods(); reported {
		rollout.SetCondition(&status, c, d.Stamp())
	}
	if c, reported := d.safeToTakeOver(); reported {
		rollout.SetCondition(&status, c, d.Stamp())
	} else {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(old condition) bool { return old.Type == v1alpha1.ConditionSafeToTakeOver })
	}
	status.TaskSummary = d.summary(progressing, degraded)
	return status
}

// summary is the one line of taskSummary: the most pressing thing that the conditions say.
func (d writer) summary(progressing, degraded condition) string {
	switch {
	case progressing.Status == operatorv1alpha1.ConditionTrue:
		return progressing.Message
	case degraded.Status == operatorv1alpha1.ConditionTrue:
		return degraded.Reason + ": " + d.stillServing()
	case len(d.strandedByEdit())+len(d.strandedByRules()) > 0:
		return fmt.Sprintf("%s: Revision %s is serving, but leaves pods pending.", v1alpha1.ConditionStrandingPods, d.Status.CurrentRevision)
	case d.Mode == rollout.Managed && d.Election.Ours:
		return fmt.Sprintf("Revision %s is serving.", d.Status.CurrentRevision)
	default:
		return progressing.Message
	}
}

func (d writer) warnings() (lines []string) {
	if d.Mode != rollout.Removed {
		lines = sentences(d.Problems.Warnings)
	}
	if last := d.GoodOutcome(d.Status.CurrentRevision); last != nil && last.Message != "" {
		lines = append(lines, fmt.Sprintf("when revision %s was rolled out, %s", last.Revision, last.Message))
	}
	for _, profile := range d.Status.Rollout.StrandedProfiles {
		lines = append(lines, UnservedWarning(profile))
	}
	if watch := d.Status.Rollout.StrandingWatch; watch != nil && watch.Error != "" {
		lines = append(lines, "pods are pending, and it is not known whether the last edit is why, because "+wording.Clip(watch.Error))
	}
	if watch := d.Status.Rollout.RuleWatch; watch != nil && watch.Error != "" {
		lines = append(lines, "pods are pending, and it is not known whether a pod rule is why, because "+wording.Clip(watch.Error))
	}
	if result := d.Status.Rehearsal; result != nil && result.CrowdedWorkloads > 0 && result.Revision == rollout.Deployed(d.Status) {
		lines = append(lines, crowding(result))
	}
	if check := d.Status.Rollout.StandbyCheck; check != nil && check.Verdict != "" && check.Verdict != v1alpha1.RehearsalSafe {
		lines = append(lines, fmt.Sprintf("revision %s takes over when the other scheduler stops, but %s", check.Revision, check.Message))
	}
	if misplaced := d.Status.Rollout.Misplacement; misplaced != nil {
		lines = append(lines, fmt.Sprintf("the default scheduler bound one of this config's pods to node %s, which cannot run it, "+
			"so the operator chooses their nodes until the next rollout; other pods may be misplaced too", misplaced.Node))
	}
	if node := podinfo.SharedNode(d.Pods); node != "" && d.SeveralNodes && d.Mode == rollout.Managed && d.Status.Rollout.Promotion == nil {
		lines = append(lines, fmt.Sprintf("all pods run on node %s, so its loss would interrupt scheduling; the operator moves one when another node is open and has room", node))
	}
	for _, child := range slices.Sorted(maps.Keys(d.Refusals)) {
		if strings.HasPrefix(child, "DaemonSet/") {
			lines = append(lines, "a rescuer cannot be created, so the loss of all our pods would need the rescue command: "+wording.Clip(d.Refusals[child].Error()))
			break
		}
	}
	if err := d.Refusals[d.authenticationReader()]; err != nil {
		lines = append(lines, "the scheduler's metrics port accepts tokens but no client certificates, because its RoleBinding in kube-system is refused: "+wording.Clip(err.Error()))
	}
	if children := slices.Sorted(maps.Keys(d.Undeleted)); d.Mode == rollout.Managed && len(children) > 0 {
		lines = append(lines, "an object that is no longer needed is left over: "+wording.Clip(d.Undeleted[children[0]].Error()))
	}
	return lines
}

// UnservedWarning counts no pods, or the status would be written as they come and go.
func UnservedWarning(profile string) string {
	return fmt.Sprintf("profile %s is removed, but pending pods still name it; provide it from a config, or recreate them with another schedulerName", profile)
}

func (d writer) availability(id string) *operatorv1alpha1.VersionAvailability {
	if id == "" {
		return nil
	}
	pods := d.Schedulers(id)
	availability := &operatorv1alpha1.VersionAvailability{UpdatedReplicas: int32(len(pods)), ReadyReplicas: d.CountReady(pods)}
	if revision := d.Revisions[id]; revision != nil {
		availability.Version = revision.Version
	}
	for _, pod := range pods {
		if trouble := podTrouble(pod); trouble != "" {
			availability.Errors = append(availability.Errors, trouble)
		}
	}
	if deployment := d.Deployment; deployment != nil && id == rollout.Deployed(d.Status) {
		availability.Generations = []operatorv1alpha1.GenerationHistory{{
			Group: appsv1.GroupName, Resource: "deployments", Namespace: deployment.Namespace, Name: deployment.Name, LastGeneration: deployment.Generation,
		}}
	}
	return availability
}

// podTrouble is empty for a pod that is ready, or merely starting.
func podTrouble(pod *corev1.Pod) string {
	status := rollout.ContainerStatus(pod)
	switch exit, waiting := rollout.LastExit(pod), status.State.Waiting; {
	case unplaced(pod):
		return "pod " + pod.Name + " " + whyUnplaced(pod)
	case exit != nil && !status.Ready:
		return wording.Clip(fmt.Sprintf("pod %s exited with code %d. %s", pod.Name, exit.ExitCode, wording.LastWords(exit.Message)))
	case waiting != nil && waiting.Message != "":
		return fmt.Sprintf("pod %s: %s: %s", pod.Name, waiting.Reason, wording.Clip(waiting.Message))
	default:
		return ""
	}
}

// replicaFailure is why the Deployment cannot be written or cannot create pods, such as a policy or a quota.
func (d writer) replicaFailure() string {
	if err := d.Refusals["Deployment/"+names.Name(d.Config.Name)]; err != nil {
		return wording.Clip(err.Error())
	}
	if d.Deployment == nil {
		return ""
	}
	for _, c := range d.Deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return wording.Clip(c.Message)
		}
	}
	return ""
}

func sentences(problems []schedconfig.Problem) []string {
	var lines []string
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		lines = append(lines, wording.Clip(problem.String()))
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which the validate command lists", more))
	}
	return slices.Clip(lines)
}
