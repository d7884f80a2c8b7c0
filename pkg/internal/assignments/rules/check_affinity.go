package rules

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments"
)

func checkAffinity(affinity *corev1.Affinity, path *field.Path) field.ErrorList {
	parts, nodes := partsOf(affinity), path.Child("nodeAffinity")
	return slices.Concat(
		checkRequiredNodes(parts.nodes, nodes.Child(requiredField, "nodeSelectorTerms")),
		each(parts.preferredNodes, nodes.Child(preferredField), func(term corev1.PreferredSchedulingTerm, path *field.Path) field.ErrorList {
			return append(checkWeight(term.Weight, path), checkNodeTerm(term.Preference, path.Child("preference"))...)
		}),
		each(parts.near, path.Child("podAffinity", requiredField), checkPodTerm),
		each(parts.preferredNear, path.Child("podAffinity", preferredField), checkWeightedPodTerm),
		each(parts.apart, path.Child("podAntiAffinity", requiredField), checkPodTerm),
		each(parts.preferredApart, path.Child("podAntiAffinity", preferredField), checkWeightedPodTerm),
	)
}

func checkRequiredNodes(selector *corev1.NodeSelector, path *field.Path) field.ErrorList {
	switch {
	case selector == nil:
		return nil
	case len(selector.NodeSelectorTerms) == 0:
		return field.ErrorList{field.Required(path, "give at least one term")}
	case len(selector.NodeSelectorTerms) > maxNodeTerms:
		return field.ErrorList{field.TooMany(path, len(selector.NodeSelectorTerms), maxNodeTerms)}
	}
	return each(selector.NodeSelectorTerms, path, func(term corev1.NodeSelectorTerm, path *field.Path) field.ErrorList {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			return field.ErrorList{field.Required(path, "an empty term matches no node")}
		}
		return checkNodeTerm(term, path)
	})
}

func checkNodeTerm(term corev1.NodeSelectorTerm, path *field.Path) field.ErrorList {
	return append(each(term.MatchExpressions, path.Child("matchExpressions"), checkNodeExpression), each(term.MatchFields, path.Child("matchFields"), checkNodeField)...)
}

func checkNodeExpression(requirement corev1.NodeSelectorRequirement, path *field.Path) field.ErrorList {
	values := path.Child("values")
	errs := slices.Concat(
		metavalidation.ValidateLabelName(requirement.Key, path.Child("key")),
		assignments.OneOf(requirement.Operator, path.Child("operator"), corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn,
			corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt),
		each(requirement.Values, values, checkLabelValue),
	)
	switch requirement.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		if len(requirement.Values) == 0 {
			errs = append(errs, field.Required(values, "the operators In and NotIn need a value"))
		}
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		if len(requirement.Values) > 0 {
			errs = append(errs, field.Forbidden(values, "the operators Exists and DoesNotExist take no values"))
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(requirement.Values) != 1 {
			errs = append(errs, field.Invalid(values, requirement.Values, "the operators Gt and Lt take exactly one value"))
		} else if _, err := strconv.ParseInt(requirement.Values[0], 10, 64); err != nil {
			errs = append(errs, field.Invalid(values.Index(0), requirement.Values[0], "the operators Gt and Lt need an integer"))
		}
	}
	return errs
}

func checkNodeField(requirement corev1.NodeSelectorRequirement, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		assignments.OneOf(requirement.Key, path.Child("key"), metav1.ObjectNameField),
		assignments.OneOf(requirement.Operator, path.Child("operator"), corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn),
	)
	if len(requirement.Values) != 1 {
		return append(errs, field.Invalid(path.Child("values"), requirement.Values, "a field is compared with exactly one value"))
	}
	name := requirement.Values[0]
	return append(errs, invalid(path.Child("values").Index(0), name, validation.IsDNS1123Subdomain(name))...)
}

func checkWeightedPodTerm(term corev1.WeightedPodAffinityTerm, path *field.Path) field.ErrorList {
	return append(checkWeight(term.Weight, path), checkPodTerm(term.PodAffinityTerm, path.Child("podAffinityTerm"))...)
}

func checkWeight(weight int32, term *field.Path) field.ErrorList {
	return invalid(term.Child("weight"), weight, validation.IsInRange(int(weight), 1, 100))
}

func checkPodTerm(term corev1.PodAffinityTerm, path *field.Path) field.ErrorList {
	var strict metavalidation.LabelSelectorValidationOptions
	errs := slices.Concat(
		metavalidation.ValidateLabelSelector(term.LabelSelector, strict, path.Child("labelSelector")),
		metavalidation.ValidateLabelSelector(term.NamespaceSelector, strict, path.Child("namespaceSelector")),
		each(term.Namespaces, path.Child("namespaces"), func(name string, path *field.Path) field.ErrorList {
			return invalid(path, name, apivalidation.ValidateNamespaceName(name, false))
		}),
		checkLabelKeys(term, path),
	)
	if term.TopologyKey == "" {
		return append(errs, field.Required(path.Child("topologyKey"), "name a node label, such as "+corev1.LabelHostname))
	}
	return append(errs, metavalidation.ValidateLabelName(term.TopologyKey, path.Child("topologyKey"))...)
}

// checkLabelKeys looks ahead: the API server adds these keys to the selector, and then refuses a matched key that is there twice.
func checkLabelKeys(term corev1.PodAffinityTerm, path *field.Path) field.ErrorList {
	if term.LabelSelector == nil {
		if len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) > 0 {
			return field.ErrorList{field.Required(path.Child("labelSelector"), "matchLabelKeys and mismatchLabelKeys need one")}
		}
		return nil
	}
	uses := map[string]int{}
	for _, key := range slices.Concat(term.MatchLabelKeys, term.MismatchLabelKeys, slices.Collect(maps.Keys(term.LabelSelector.MatchLabels))) {
		uses[key]++
	}
	for _, requirement := range term.LabelSelector.MatchExpressions {
		uses[requirement.Key]++
	}
	errs := each(term.MatchLabelKeys, path.Child("matchLabelKeys"), func(key string, path *field.Path) field.ErrorList {
		if uses[key] > 1 {
			return field.ErrorList{field.Invalid(path, key, "it is repeated here, in mismatchLabelKeys or in labelSelector")}
		}
		return metavalidation.ValidateLabelName(key, path)
	})
	return append(errs, each(term.MismatchLabelKeys, path.Child("mismatchLabelKeys"), metavalidation.ValidateLabelName)...)
}
