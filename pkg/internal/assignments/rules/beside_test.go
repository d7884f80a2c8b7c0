package rules

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

func TestRulesThatTogetherRefuseEveryPodAreRefused(t *testing.T) {
	rule := func(namespace, name, key string, terms int) *v1alpha1.PodAssignmentRule {
		selector := &corev1.NodeSelector{}
		for i := range terms {
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: fmt.Sprint(key, i), Operator: corev1.NodeSelectorOpExists}},
			})
		}
		r := &v1alpha1.PodAssignmentRule{}
		r.Namespace, r.Name, r.Spec.Scheduling.MergeStrategy = namespace, name, v1alpha1.MergeStrategyMerge
		r.Spec.Scheduling.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
		return r
	}
	racks := rule("", "racks", "rack", 12)
	stored := []*v1alpha1.ClusterPodAssignmentRule{{ObjectMeta: racks.ObjectMeta, Spec: racks.Spec}}
	for name, tc := range map[string]struct {
		rule    *v1alpha1.PodAssignmentRule
		refused bool
	}{
		"a product within the limit":     {rule("", "types", "type", 10), false},
		"a product over it":              {rule("", "types", "type", 12), true},
		"the same from a namespace":      {rule("shop", "types", "type", 12), true},
		"an edit replaces what it edits": {rule("", "racks", "type", 12), false},
	} {
		if problem := CheckBeside(tc.rule, nil, stored); (problem != nil) != tc.refused {
			t.Errorf("%s: got %v, want refused = %t", name, problem, tc.refused)
		}
	}
}
