package crosscheck

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// Group takes a group that has passed its checks. all are the cluster's nodes, or nil without a cluster.
func Group(group *v1alpha1.NodeAssignmentGroup, all []*corev1.Node, now time.Time) []schedconfig.Problem {
	var found warnings
	spec := field.NewPath("spec")
	for i, a := range nodes.AssignmentsOf(group) {
		path := spec.Child("assignments").Index(i)
		if i == len(group.Spec.Assignments) {
			if path = spec.Child("defaultAssignment"); a.NumDesired != nil || a.PercentDesired != nil {
				found.addf(path, "takes every node that is left, so its count has no effect; to limit it, move it to spec.assignments")
			}
		}
		if a.TaintEffect != "" && a.Mode != v1alpha1.ModeLabelAndTaint {
			found.addf(path.Child("taintEffect"), "has no effect, so any pod can use these nodes; add mode: LabelAndTaint")
		}
		if a.PackLeft != nil && a.SchedulingMode != v1alpha1.SchedulingModePackLeft {
			found.addf(path.Child("packLeft"), "has no effect; add schedulingMode: PackLeft")
		}
	}
	if taintsAnyCluster(group) || taintsEveryWorker(group, all, now) {
		found.addf(spec, "puts a taint on every worker node, so pods without a toleration, such as those of DNS, stay Pending; "+
			"leave some nodes untainted, or narrow spec.targetLabels")
	}
	return found
}

func taintsAnyCluster(group *v1alpha1.NodeAssignmentGroup) bool {
	var percent int32
	for _, a := range group.Spec.Assignments {
		if !repels(nodes.EffectOf(a)) {
			return false
		}
		percent += ptr.Deref(a.PercentDesired, 0)
	}
	rest := group.Spec.DefaultAssignment
	return len(group.Spec.TargetLabels) == 0 && (percent >= 100 || rest != nil && repels(nodes.EffectOf(*rest)))
}

func taintsEveryWorker(group *v1alpha1.NodeAssignmentGroup, all []*corev1.Node, now time.Time) bool {
	open := func(node *corev1.Node) bool {
		return !podinfo.IsControlPlane(node) && !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return repels(taint.Effect) })
	}
	return slices.ContainsFunc(all, open) && !slices.ContainsFunc(nodes.Marked(group, all, now), open)
}

// Orphaned warns of the rules, by name, that an edit of a group leaves without their assignment or toleration. old may be nil.
func Orphaned(old, edited *v1alpha1.NodeAssignmentGroup, rules map[string]v1alpha1.PodAssignmentRuleSpec) []schedconfig.Problem {
	against := func(group *v1alpha1.NodeAssignmentGroup, rule v1alpha1.PodAssignmentRuleSpec) (found warnings) {
		for _, r := range referencesOf(rule.Scheduling, field.NewPath("spec")) {
			if group != nil && r.group == group.Name && len(found) == 0 {
				World{Groups: []*v1alpha1.NodeAssignmentGroup{group}}.checkReference(&found, r, rule.Scheduling.Tolerations)
			}
		}
		return found
	}
	var found warnings
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if problems := against(edited, rules[name]); len(problems) > 0 && len(against(old, rules[name])) == 0 {
			found.addf(field.NewPath("spec"), "breaks %s: %s", name, problems[0].Message)
		}
	}
	return found
}
