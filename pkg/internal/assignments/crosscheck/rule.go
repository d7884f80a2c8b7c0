// Package crosscheck warns of groups and rules that are valid, and will not do what was meant: alone, or with one another. It is pure.
package crosscheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// maxWarnings bounds what one object can cost.
const maxWarnings = 10

// World is what stands beside an object: in the same input, or in the cluster.
type World struct {
	Groups []*v1alpha1.NodeAssignmentGroup
	// Profiles are those that configs provide or ask for.
	Profiles []string
	// InCluster is false for an input. One without any group, or without any config, says nothing of which exist.
	InCluster bool
	// GroupsUnknown is true if the cluster's groups could not be read.
	GroupsUnknown bool
}

type warnings []schedconfig.Problem

func (w *warnings) addf(path *field.Path, format string, args ...any) {
	if len(*w) < maxWarnings {
		*w = append(*w, schedconfig.Problem{Path: path.String(), Message: fmt.Sprintf(format, args...)})
	}
}

// reference is a rule's mention of an assignment.
type reference struct {
	path              *field.Path
	group, assignment string
	required          bool
}

// Rule takes a spec that has passed its checks.
func Rule(spec v1alpha1.PodAssignmentRuleSpec, world World) []schedconfig.Problem {
	var found warnings
	scheduling, path := spec.Scheduling, field.NewPath("spec", "scheduling")
	for i, t := range scheduling.Tolerations {
		if t.Key == "" && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule) {
			found.addf(path.Child("tolerations").Index(i), "tolerates every taint, so pods also go to cordoned nodes and to the control plane, and a drain may never end; name the taint's key")
		}
	}
	if name := scheduling.SchedulerName; name != "" && name != corev1.DefaultSchedulerName && (world.InCluster || len(world.Profiles) > 0) && !slices.Contains(world.Profiles, name) {
		found.addf(path.Child("schedulerName"), "no config %s provides the profile %s, so this is skipped until one does%s", world.where(), name, suggestion(name, world.Profiles))
	}
	if world.InCluster && !world.GroupsUnknown || len(world.Groups) > 0 {
		for _, r := range referencesOf(scheduling, path) {
			if len(found) < maxWarnings {
				world.checkReference(&found, r, scheduling.Tolerations)
			}
		}
	}
	return found
}

func (w World) where() string {
	if w.InCluster {
		return "in the cluster"
	}
	return "in this input"
}

func (w World) checkReference(found *warnings, r reference, tolerations []corev1.Toleration) {
	harm := "this has no effect"
	if r.required {
		harm = "pods that require it stay Pending"
	}
	i := slices.IndexFunc(w.Groups, func(group *v1alpha1.NodeAssignmentGroup) bool { return group.Name == r.group })
	if i < 0 {
		var known []string
		for _, group := range w.Groups {
			known = append(known, group.Name)
		}
		found.addf(r.path, "there is no group %s %s, so %s until there is%s", r.group, w.where(), harm, suggestion(r.group, known))
		return
	}
	var known []string
	for _, assignment := range nodes.AssignmentsOf(w.Groups[i]) {
		if known = append(known, assignment.Name); assignment.Name != r.assignment {
			continue
		}
		taint := corev1.Taint{Key: v1alpha1.GroupKeyPrefix + r.group, Value: r.assignment, Effect: nodes.EffectOf(assignment)}
		if repels(taint.Effect) && !schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, &taint, false) {
			found.addf(r.path, "the nodes of %s/%s are tainted, and the rule gives no toleration, so %s; add one for the key %s", r.group, r.assignment, harm, taint.Key)
		}
		return
	}
	found.addf(r.path, "group %s has no assignment %s, so %s%s", r.group, r.assignment, harm, suggestion(r.assignment, known))
}

func repels(effect corev1.TaintEffect) bool {
	return effect == corev1.TaintEffectNoSchedule || effect == corev1.TaintEffectNoExecute
}

func suggestion(got string, known []string) string {
	if name := schedconfig.Suggest(got, known); name != "" {
		return "; did you mean " + name + "?"
	}
	return "; create it, or correct the name"
}

func referencesOf(scheduling v1alpha1.PodAssignmentRuleScheduling, path *field.Path) (references []reference) {
	add := func(path *field.Path, required bool, key string, values ...string) {
		if group, ours := strings.CutPrefix(key, v1alpha1.GroupKeyPrefix); ours {
			for _, value := range values {
				references = append(references, reference{path, group, value, required})
			}
		}
	}
	addTerm := func(term corev1.NodeSelectorTerm, required bool) {
		for _, expression := range term.MatchExpressions {
			if expression.Operator == corev1.NodeSelectorOpIn {
				add(path.Child("affinity", "nodeAffinity"), required, expression.Key, expression.Values...)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(scheduling.NodeSelector)) {
		add(path.Child("nodeSelector"), true, key, scheduling.NodeSelector[key])
	}
	if scheduling.Affinity == nil || scheduling.Affinity.NodeAffinity == nil {
		return references
	}
	if required := scheduling.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for _, term := range required.NodeSelectorTerms {
			addTerm(term, true)
		}
	}
	for _, term := range scheduling.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		addTerm(term.Preference, false)
	}
	return references
}
