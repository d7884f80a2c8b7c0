package rules

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments"
)

// Check lists all that is wrong with a rule: above all, what the API server would refuse in a pod.
func Check(spec v1alpha1.PodAssignmentRuleSpec, namespaced bool) field.ErrorList {
	scheduling, path := spec.Scheduling, field.NewPath("spec", "scheduling")
	errs := slices.Concat(
		checkLabels(spec.TargetLabels, field.NewPath("spec", "targetLabels")),
		assignments.OptionalOneOf(scheduling.MergeStrategy, path.Child("mergeStrategy"), v1alpha1.MergeStrategyOverwriteAll, v1alpha1.MergeStrategyMerge),
		checkLabels(scheduling.NodeSelector, path.Child("nodeSelector")),
		checkAffinity(scheduling.Affinity, path.Child("affinity")),
		each(scheduling.Tolerations, path.Child("tolerations"), checkToleration),
	)
	switch name, path := scheduling.SchedulerName, path.Child("schedulerName"); {
	case name == "":
	case namespaced:
		errs = append(errs, field.Forbidden(path, "only a ClusterPodAssignmentRule may set it"))
	default:
		errs = append(errs, invalid(path, name, checkProfileName(name))...)
	}
	return errs
}

// checkProfileName accepts what a config can provide, and the longer DNS names that stored rules may have.
func checkProfileName(name string) []string {
	if len(validation.IsDNS1123Subdomain(name)) == 0 {
		return nil
	}
	return validation.IsQualifiedName(name)
}

// checkLabels goes in key order, so that the same mistakes give the same message.
func checkLabels(pairs map[string]string, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		errs = append(errs, metavalidation.ValidateLabelName(key, path)...)
		errs = append(errs, checkLabelValue(pairs[key], path)...)
	}
	return errs
}

func checkLabelValue(value string, path *field.Path) field.ErrorList {
	return invalid(path, value, validation.IsValidLabelValue(value))
}

func checkToleration(toleration corev1.Toleration, path *field.Path) field.ErrorList {
	// The operators Lt and Gt are behind a feature gate of the API server, which cannot be seen from here.
	errs := slices.Concat(
		assignments.OptionalOneOf(toleration.Operator, path.Child("operator"), corev1.TolerationOpEqual, corev1.TolerationOpExists),
		assignments.OptionalOneOf(toleration.Effect, path.Child("effect"), corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute),
		checkLabelValue(toleration.Value, path.Child("value")),
	)
	exists := toleration.Operator == corev1.TolerationOpExists
	if toleration.Key != "" {
		errs = append(errs, metavalidation.ValidateLabelName(toleration.Key, path.Child("key"))...)
	} else if !exists {
		errs = append(errs, field.Required(path.Child("key"), "only the operator Exists goes without a key"))
	}
	if exists && toleration.Value != "" {
		errs = append(errs, field.Forbidden(path.Child("value"), "the operator Exists takes no value"))
	}
	if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
		errs = append(errs, field.Forbidden(path.Child("tolerationSeconds"), "it needs the effect NoExecute"))
	}
	return errs
}

func each[T any](items []T, path *field.Path, check func(T, *field.Path) field.ErrorList) (errs field.ErrorList) {
	for i, item := range items {
		errs = append(errs, check(item, path.Index(i))...)
	}
	return errs
}

func invalid[T any](path *field.Path, value T, messages []string) (errs field.ErrorList) {
	for _, message := range messages {
		errs = append(errs, field.Invalid(path, value, message))
	}
	return errs
}
