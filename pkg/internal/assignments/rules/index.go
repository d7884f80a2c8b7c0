// Package rules checks pod assignment rules, and works out what they make of a new pod. It is pure.
package rules

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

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
