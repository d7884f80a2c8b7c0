package rules

import (
	corev1 "k8s.io/api/core/v1"
)

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

// affinityParts is an Affinity without its optional levels.
type affinityParts struct {
	nodes                         *corev1.NodeSelector
	preferredNodes                []corev1.PreferredSchedulingTerm
	near, apart                   []corev1.PodAffinityTerm
	preferredNear, preferredApart []corev1.WeightedPodAffinityTerm
}

func partsOf(affinity *corev1.Affinity) (parts affinityParts) {
	if affinity == nil {
		return parts
	}
	if a := affinity.NodeAffinity; a != nil {
		parts.nodes, parts.preferredNodes = a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution
	}
	if a := affinity.PodAffinity; a != nil {
		parts.near, parts.preferredNear = a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution
	}
	if a := affinity.PodAntiAffinity; a != nil {
		parts.apart, parts.preferredApart = a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution
	}
	return parts
}

// affinity is nil if no part asks for anything.
func (p affinityParts) affinity() *corev1.Affinity {
	var affinity corev1.Affinity
	if p.nodes != nil || len(p.preferredNodes) > 0 {
		affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.nodes, PreferredDuringSchedulingIgnoredDuringExecution: p.preferredNodes}
	}
	if len(p.near)+len(p.preferredNear) > 0 {
		affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.near, PreferredDuringSchedulingIgnoredDuringExecution: p.preferredNear}
	}
	if len(p.apart)+len(p.preferredApart) > 0 {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.apart, PreferredDuringSchedulingIgnoredDuringExecution: p.preferredApart}
	}
	if affinity == (corev1.Affinity{}) {
		return nil
	}
	return &affinity
}

// keyedAffinity is an affinity made ready for merging.
type keyedAffinity struct {
	// nodes is nil if no node is required.
	nodes                         []nodeTerm
	preferredNodes                []keyed[corev1.PreferredSchedulingTerm]
	near, apart                   []keyed[corev1.PodAffinityTerm]
	preferredNear, preferredApart []keyed[corev1.WeightedPodAffinityTerm]
}

func keyAffinity(affinity *corev1.Affinity) *keyedAffinity {
	parts := partsOf(affinity)
	return &keyedAffinity{
		nodes:          nodeTermsOf(parts.nodes),
		preferredNodes: byContent(parts.preferredNodes),
		near:           byContent(parts.near),
		apart:          byContent(parts.apart),
		preferredNear:  byContent(parts.preferredNear),
		preferredApart: byContent(parts.preferredApart),
	}
}

// mergeAffinity returns an affinity that asks for all that base and the rules do.
func mergeAffinity(base *corev1.Affinity, rules []*rule) (*corev1.Affinity, error) {
	own := keyAffinity(base)
	nodes, err := mergeNodeTerms(own.nodes, rules)
	if err != nil {
		return nil, err
	}
	return affinityParts{
		nodes:          nodes,
		preferredNodes: union(own.preferredNodes, rules, func(r *rule) []keyed[corev1.PreferredSchedulingTerm] { return r.affinity.preferredNodes }),
		near:           union(own.near, rules, func(r *rule) []keyed[corev1.PodAffinityTerm] { return r.affinity.near }),
		apart:          union(own.apart, rules, func(r *rule) []keyed[corev1.PodAffinityTerm] { return r.affinity.apart }),
		preferredNear:  union(own.preferredNear, rules, func(r *rule) []keyed[corev1.WeightedPodAffinityTerm] { return r.affinity.preferredNear }),
		preferredApart: union(own.preferredApart, rules, func(r *rule) []keyed[corev1.WeightedPodAffinityTerm] { return r.affinity.preferredApart }),
	}.affinity(), nil
}
