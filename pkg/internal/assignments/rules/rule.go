package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
)

// rule is a rule of either kind, made ready for admission.
type rule struct {
	// id is as kubectl takes it: par/NAME or cpar/NAME.
	id string
	// namespace is empty for a cluster rule.
	namespace string
	priority  int32
	targets   []label
	// problem is the first reason why the rule cannot be applied, if there is one.
	problem *field.Error

	merges        bool
	schedulerName string
	nodeSelector  []label
	// affinity is nil if the rule sets none.
	affinity    *keyedAffinity
	tolerations []keyed[corev1.Toleration]
}

type label struct{ key, value string }

func newRule(kind string, meta *metav1.ObjectMeta, spec v1alpha1.PodAssignmentRuleSpec) *rule {
	r := &rule{
		id:            kind + "/" + meta.Name,
		namespace:     meta.Namespace,
		priority:      spec.Priority,
		targets:       labelsOf(spec.TargetLabels),
		merges:        spec.Scheduling.MergeStrategy == v1alpha1.MergeStrategyMerge,
		schedulerName: spec.Scheduling.SchedulerName,
		nodeSelector:  labelsOf(spec.Scheduling.NodeSelector),
		tolerations:   byTaint(spec.Scheduling.Tolerations),
	}
	if problems := append(salvage.FieldErrors(meta), Check(spec, meta.Namespace != "")...); len(problems) > 0 {
		r.problem = problems[0]
	}
	if affinity := partsOf(spec.Scheduling.Affinity).affinity(); affinity != nil {
		r.affinity = keyAffinity(affinity)
	}
	return r
}

func labelsOf(pairs map[string]string) []label {
	list := make([]label, 0, len(pairs))
	for key, value := range pairs {
		list = append(list, label{key, value})
	}
	return list
}

func (r *rule) matches(podLabels map[string]string) bool {
	return !slices.ContainsFunc(r.targets, func(target label) bool {
		value, found := podLabels[target.key]
		return !found || value != target.value
	})
}
