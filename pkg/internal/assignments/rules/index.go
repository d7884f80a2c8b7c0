// Package rules checks pod assignment rules, and works out what they make of a new pod. It is pure.
package rules

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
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

	merges       bool
	scheduling   v1alpha1.PodAssignmentRuleScheduling
	nodeSelector []label
	// affinity is nil if the rule sets none.
	affinity    *keyedAffinity
	tolerations []keyed[corev1.Toleration]
}

type label struct{ key, value string }

func newRule(kind string, meta *metav1.ObjectMeta, spec v1alpha1.PodAssignmentRuleSpec) *rule {
	r := &rule{
		id:           kind + "/" + meta.Name,
		namespace:    meta.Namespace,
		priority:     spec.Priority,
		targets:      labelsOf(spec.TargetLabels),
		merges:       spec.Scheduling.MergeStrategy == v1alpha1.MergeStrategyMerge,
		scheduling:   spec.Scheduling,
		nodeSelector: labelsOf(spec.Scheduling.NodeSelector),
		tolerations:  byTaint(spec.Scheduling.Tolerations),
	}
	if problems := Check(spec, meta.Namespace != ""); len(problems) > 0 {
		r.problem = problems[0]
	}
	if r.scheduling.Affinity = partsOf(spec.Scheduling.Affinity).affinity(); r.scheduling.Affinity != nil {
		r.affinity = keyAffinity(r.scheduling.Affinity)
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

// Index finds the rules for a pod without looking at the others. It never changes, so it may be shared.
type Index struct {
	// rules are in the order in which they apply.
	rules []*rule
	// shelves hold positions in rules. Each rule is on one shelf.
	shelves map[shelf][]int
}

// shelf is a namespace, or none, and a label that a pod needs, or none.
type shelf struct {
	namespace string
	label
}

// NewIndex keeps parts of the rules, so they must not be changed afterwards.
func NewIndex(namespaced []*v1alpha1.PodAssignmentRule, cluster []*v1alpha1.ClusterPodAssignmentRule) *Index {
	index := &Index{shelves: map[shelf][]int{}}
	for _, r := range namespaced {
		index.rules = append(index.rules, newRule("par", &r.ObjectMeta, r.Spec))
	}
	for _, r := range cluster {
		index.rules = append(index.rules, newRule("cpar", &r.ObjectMeta, r.Spec))
	}
	inOrder := func(a, b *rule) int { return cmp.Or(cmp.Compare(a.priority, b.priority), strings.Compare(a.id, b.id)) }
	slices.SortFunc(index.rules[:len(namespaced)], inOrder)
	slices.SortFunc(index.rules[len(namespaced):], inOrder)

	for position, r := range index.rules {
		emptiest := shelf{namespace: r.namespace}
		for i, target := range r.targets {
			if s := (shelf{r.namespace, target}); i == 0 || len(index.shelves[s]) < len(index.shelves[emptiest]) {
				emptiest = s
			}
		}
		index.shelves[emptiest] = append(index.shelves[emptiest], position)
	}
	return index
}

// matching returns a pod's rules in the order in which they apply.
func (x *Index) matching(namespace string, podLabels map[string]string) []*rule {
	var positions []int
	for _, needed := range append(labelsOf(podLabels), label{}) {
		positions = append(positions, x.shelves[shelf{namespace, needed}]...)
		positions = append(positions, x.shelves[shelf{metav1.NamespaceAll, needed}]...)
	}
	slices.Sort(positions)
	matching := make([]*rule, 0, len(positions))
	for _, position := range slices.Compact(positions) {
		if r := x.rules[position]; r.matches(podLabels) {
			matching = append(matching, r)
		}
	}
	return matching
}
