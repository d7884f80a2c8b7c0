package rules

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// dice draw from few keys and values, so that terms often overlap.
type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func some[T any](d dice, least, most int, draw func() T) (items []T) {
	for range least + d.IntN(most-least+1) {
		items = append(items, draw())
	}
	return items
}

func (d dice) key() string   { return pick(d, "a", "b", "c") }
func (d dice) value() string { return pick(d, "1", "2") }

func (d dice) labels(most int) map[string]string {
	pairs := map[string]string{}
	for range d.IntN(most + 1) {
		pairs[d.key()] = d.value()
	}
	return pairs
}

func (d dice) term(leastRequirements int) (term corev1.NodeSelectorTerm) {
	term.MatchExpressions = some(d, leastRequirements, 2, func() corev1.NodeSelectorRequirement {
		if d.IntN(3) == 0 {
			return corev1.NodeSelectorRequirement{Key: d.key(), Operator: pick(d, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)}
		}
		return corev1.NodeSelectorRequirement{Key: d.key(), Operator: pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpGt), Values: []string{d.value()}}
	})
	if d.IntN(5) == 0 {
		term.MatchFields = []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{d.key()}}}
	}
	return term
}

func (d dice) affinity(leastRequirements int) *corev1.Affinity {
	podTerm := func() corev1.PodAffinityTerm { return corev1.PodAffinityTerm{TopologyKey: d.key()} }
	weighted := func() corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: 1, PodAffinityTerm: podTerm()}
	}
	parts := affinityParts{
		preferredNodes: some(d, 0, 1, func() corev1.PreferredSchedulingTerm {
			return corev1.PreferredSchedulingTerm{Weight: 1, Preference: d.term(0)}
		}),
		near: some(d, 0, 1, podTerm), apart: some(d, 0, 2, podTerm), preferredNear: some(d, 0, 1, weighted), preferredApart: some(d, 0, 1, weighted),
	}
	if terms := some(d, 0, 3, func() corev1.NodeSelectorTerm { return d.term(leastRequirements) }); terms != nil {
		parts.nodes = &corev1.NodeSelector{NodeSelectorTerms: terms}
	}
	return pick(d, parts.affinity(), parts.affinity(), parts.affinity(), nil)
}

func (d dice) tolerations() []corev1.Toleration {
	return some(d, 0, 3, func() corev1.Toleration {
		return corev1.Toleration{Key: d.key(), Effect: corev1.TaintEffectNoExecute, TolerationSeconds: pick(d, nil, new(int64(30)))}
	})
}

func (d dice) rules(strategies ...v1alpha1.MergeStrategy) []*v1alpha1.ClusterPodAssignmentRule {
	return some(d, 1, 3, func() *v1alpha1.ClusterPodAssignmentRule {
		return &v1alpha1.ClusterPodAssignmentRule{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(d.Uint64())},
			Spec: v1alpha1.PodAssignmentRuleSpec{Scheduling: v1alpha1.PodAssignmentRuleScheduling{
				MergeStrategy: pick(d, strategies...), NodeSelector: d.labels(1), Affinity: d.affinity(1), Tolerations: d.tolerations(),
				SchedulerName: pick(d, "", "s", corev1.DefaultSchedulerName),
			}},
		}
	})
}

func (d dice) pod() corev1.Pod {
	return corev1.Pod{Spec: corev1.PodSpec{
		NodeSelector: d.labels(1), Affinity: d.affinity(0), Tolerations: d.tolerations(), SchedulerName: pick(d, "own", corev1.DefaultSchedulerName),
	}}
}

func allows(t *testing.T, affinity *corev1.Affinity, node *corev1.Node) bool {
	t.Helper()
	allowed, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: corev1.PodSpec{Affinity: affinity}}).Match(node)
	must(t, err)
	return allowed
}

func TestMergeAllowsExactlyTheNodesThatAllSidesAllow(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(500) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		pod, rules := d.pod(), d.rules(v1alpha1.MergeStrategyMerge)
		merged, _ := admit(t, NewIndex(nil, rules), pod)
		for range 10 {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: d.key(), Labels: d.labels(4)}}
			want := allows(t, pod.Spec.Affinity, node)
			for _, r := range rules {
				want = want && allows(t, r.Spec.Scheduling.Affinity, node)
			}
			if got := allows(t, merged.Spec.Affinity, node); got != want {
				t.Fatalf("seed %d: node %s %v is allowed: %t, want %t, by %v", seed, node.Name, node.Labels, got, want, merged.Spec.Affinity)
			}
			outcomes[want]++
		}
	}
	if outcomes[true] < 500 || outcomes[false] < 500 {
		t.Errorf("the cases are too one-sided to show much: %v", outcomes)
	}
}

func TestAnyMixOfRulesIsIdempotent(t *testing.T) {
	for seed := range uint64(500) {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		// admit itself fails on a second patch.
		if _, warnings := admit(t, NewIndex(nil, d.rules(v1alpha1.MergeStrategyMerge, v1alpha1.MergeStrategyOverwriteAll)), d.pod()); warnings != nil {
			t.Fatalf("seed %d: a rule was skipped: %v", seed, warnings)
		}
	}
}

func TestARuleSendsAPodThatGKEHasRenamed(t *testing.T) {
	rule := &v1alpha1.ClusterPodAssignmentRule{}
	rule.Name, rule.Spec.Scheduling.SchedulerName = "pack", "packer"
	pod := &corev1.Pod{Spec: corev1.PodSpec{SchedulerName: "gke.io/optimize-utilization-scheduler"}}
	outcome, err := NewIndex(nil, []*v1alpha1.ClusterPodAssignmentRule{rule}).Admit("shop", pod, func(string) bool { return true })
	if err != nil || !slices.ContainsFunc(outcome.Patch, func(o Operation) bool { return o.Path == "/spec/schedulerName" }) {
		t.Errorf("got %+v and %v, want the pod sent to packer", outcome, err)
	}
}
