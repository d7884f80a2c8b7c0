package nodes

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
)

const maxAssignments = 100

// Check lists all that is wrong with a group, including what the CRD's schema would refuse.
func Check(group *v1alpha1.NodeAssignmentGroup) field.ErrorList {
	if problems := salvage.FieldErrors(group); len(problems) > 0 {
		return problems
	}
	spec := field.NewPath("spec")
	if count := len(group.Spec.Assignments); count > maxAssignments {
		return field.ErrorList{field.TooMany(spec.Child("assignments"), count, maxAssignments)}
	}
	problems := assignments.Name(group.Name, field.NewPath("metadata", "name"), validation.IsDNS1123Subdomain, validation.IsValidLabelValue)
	problems = append(problems, metavalidation.ValidateLabels(group.Spec.TargetLabels, spec.Child("targetLabels"))...)
	for _, key := range []string{v1alpha1.GroupKeyPrefix + group.Name, v1alpha1.PackLeftKeyPrefix + group.Name} {
		if _, found := group.Spec.TargetLabels[key]; found {
			problems = append(problems, field.Invalid(spec.Child("targetLabels"), key, "a group cannot target a label that it sets itself"))
		}
	}

	names := sets.New[string]()
	for i, assignment := range AssignmentsOf(group) {
		path := spec.Child("defaultAssignment")
		if i < len(group.Spec.Assignments) {
			path = spec.Child("assignments").Index(i)
		}
		if names.Has(assignment.Name) {
			problems = append(problems, field.Duplicate(path.Child("name"), assignment.Name))
		}
		names.Insert(assignment.Name)
		problems = append(problems, checkAssignment(path, assignment)...)
	}
	// The labels are checked in a map's order, and a message that varied would be written again and again.
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

func checkAssignment(path *field.Path, a v1alpha1.NodeAssignment) field.ErrorList {
	problems := slices.Concat(
		assignments.Name(a.Name, path.Child("name"), validation.IsValidLabelValue),
		assignments.OptionalOneOf(a.Mode, path.Child("mode"), v1alpha1.ModeLabelOnly, v1alpha1.ModeLabelAndTaint),
		assignments.OptionalOneOf(a.TaintEffect, path.Child("taintEffect"), corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute),
		assignments.OptionalOneOf(a.SchedulingMode, path.Child("schedulingMode"), v1alpha1.SchedulingModePackLeft),
		checkRange(path.Child("numDesired"), a.NumDesired, math.MaxInt32),
		checkRange(path.Child("percentDesired"), a.PercentDesired, 100),
	)
	if a.PackLeft == nil {
		return problems
	}
	return slices.Concat(problems,
		checkRange(path.Child("packLeft", "fullPercent"), a.PackLeft.FullPercent, 100),
		checkRange(path.Child("packLeft", "numAvoid"), &a.PackLeft.NumAvoid, math.MaxInt32),
		checkRange(path.Child("packLeft", "percentAvoid"), a.PackLeft.PercentAvoid, 100),
	)
}

func checkRange(path *field.Path, value *int32, highest int32) field.ErrorList {
	switch {
	case value != nil && *value < 0:
		return field.ErrorList{field.Invalid(path, *value, "must not be negative")}
	case value != nil && *value > highest:
		return field.ErrorList{field.Invalid(path, *value, validation.InclusiveRangeError(0, int(highest)))}
	default:
		return nil
	}
}
