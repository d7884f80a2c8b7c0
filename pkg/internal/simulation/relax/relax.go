// Package relax has the changes by which a pod asks less of its node and of its neighbours.
package relax

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// Change is one change to a pod's spec.
type Change struct {
	// Words are an instruction, without a capital or a full stop.
	Words string
	// Apply does nothing to a pod that lacks the rule.
	Apply func(*corev1.Pod)
	// Mutual is true of a rule that the pod's siblings also hold against it.
	Mutual bool
}

// Join makes one change of several.
func Join(changes ...Change) (joined Change) {
	for i, change := range changes {
		if joined.Mutual = joined.Mutual || change.Mutual; i > 0 {
			joined.Words += ", and "
		}
		joined.Words += change.Words
	}
	joined.Apply = func(pod *corev1.Pod) {
		for _, change := range changes {
			change.Apply(pod)
		}
	}
	return joined
}

func isHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == corev1.DoNotSchedule
}

// eachHard changes the hard constraints over a key, or over any if it is empty.
func eachHard(key string, change func(*corev1.TopologySpreadConstraint)) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		for i, c := range pod.Spec.TopologySpreadConstraints {
			if isHard(c) && cmp.Or(key, c.TopologyKey) == c.TopologyKey {
				change(&pod.Spec.TopologySpreadConstraints[i])
			}
		}
	}
}

// Domains returns the changes that keep a pod's spread constraints hard, and only stop counting domains that it cannot use.
func Domains(pod *corev1.Pod) (changes []Change) {
	some := func(is func(corev1.TopologySpreadConstraint) bool) bool {
		return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return isHard(c) && is(c) })
	}
	if some(func(c corev1.TopologySpreadConstraint) bool {
		return ptr.Deref(c.NodeTaintsPolicy, "") != corev1.NodeInclusionPolicyHonor
	}) {
		changes = append(changes, Change{Words: "set nodeTaintsPolicy: Honor in the spread constraints", Apply: eachHard("", func(c *corev1.TopologySpreadConstraint) {
			c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		})})
	}
	if some(func(c corev1.TopologySpreadConstraint) bool { return ptr.Deref(c.MinDomains, 1) > 1 }) {
		changes = append(changes, Change{Words: "remove minDomains from the spread constraints", Apply: eachHard("", func(c *corev1.TopologySpreadConstraint) { c.MinDomains = nil })})
	}
	return changes
}

// PodRules returns the changes that make a preference of a rule about other pods.
func PodRules(pod *corev1.Pod) (changes []Change) {
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if key := constraint.TopologyKey; isHard(constraint) {
			changes = append(changes, Change{Words: "make spreading over " + key + " a preference", Apply: eachHard(key, func(c *corev1.TopologySpreadConstraint) {
				c.WhenUnsatisfiable, c.MinDomains = corev1.ScheduleAnyway, nil
			})})
		}
	}
	prefer := func(required *[]corev1.PodAffinityTerm, preferred *[]corev1.WeightedPodAffinityTerm) {
		for _, term := range *required {
			*preferred = append(*preferred, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
		}
		*required = nil
	}
	if rules := affinityOf(pod).PodAntiAffinity; rules != nil && len(rules.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		changes = append(changes, Change{Words: "make the required pod anti-affinity a preference", Mutual: true, Apply: func(pod *corev1.Pod) {
			if rules := affinityOf(pod).PodAntiAffinity; rules != nil {
				prefer(&rules.RequiredDuringSchedulingIgnoredDuringExecution, &rules.PreferredDuringSchedulingIgnoredDuringExecution)
			}
		}})
	}
	if rules := affinityOf(pod).PodAffinity; rules != nil && len(rules.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		changes = append(changes, Change{Words: "make the required pod affinity a preference", Apply: func(pod *corev1.Pod) {
			if rules := affinityOf(pod).PodAffinity; rules != nil {
				prefer(&rules.RequiredDuringSchedulingIgnoredDuringExecution, &rules.PreferredDuringSchedulingIgnoredDuringExecution)
			}
		}})
	}
	return changes
}

func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	return cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
}

// NodeRules returns the changes that drop a rule about nodes. A pod's operating system and architecture are no choice.
func NodeRules(pod *corev1.Pod) (changes []Change) {
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if key != corev1.LabelOSStable && key != corev1.LabelArchStable {
			changes = append(changes, Selector(key, pod.Spec.NodeSelector[key]))
		}
	}
	if podinfo.RequiredNodeAffinity(pod) != nil {
		changes = append(changes, NodeAffinity())
	}
	return changes
}

// Selector drops one label from a nodeSelector.
func Selector(key, value string) Change {
	return Change{Words: fmt.Sprintf("remove %s=%s from the nodeSelector", key, value), Apply: func(pod *corev1.Pod) { delete(pod.Spec.NodeSelector, key) }}
}

// NodeAffinity drops the required node affinity.
func NodeAffinity() Change {
	return Change{Words: "remove the required node affinity", Apply: func(pod *corev1.Pod) {
		if rules := affinityOf(pod).NodeAffinity; rules != nil {
			rules.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	}}
}
