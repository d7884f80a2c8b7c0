package judge

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// Independent says whether one of a workload's pods can keep another off no node but its own, and needs nothing bound for
// it. Then a node that takes one more such pod today does so in any state in which only the workload's other pods have moved.
func Independent(pod *corev1.Pod, filtering schedconfig.Filtering, peers int) bool {
	if !filtering.Stock || binds(hardSpread(pod, filtering), peers) || len(pod.Spec.Volumes)+len(pod.Spec.ResourceClaims) > 0 || pod.Spec.SchedulingGroup != nil {
		return false
	}
	affinity := pod.Spec.Affinity
	switch {
	case affinity == nil:
		return true
	case affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0:
		return false
	default:
		return affinity.PodAntiAffinity == nil || !slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			func(term corev1.PodAffinityTerm) bool { return term.TopologyKey != corev1.LabelHostname })
	}
}

func hardSpread(pod *corev1.Pod, filtering schedconfig.Filtering) []corev1.TopologySpreadConstraint {
	spread := pod.Spec.TopologySpreadConstraints
	if len(spread) == 0 {
		spread = filtering.Spread
	}
	return slices.DeleteFunc(slices.Clone(spread), func(s corev1.TopologySpreadConstraint) bool { return s.WhenUnsatisfiable != corev1.DoNotSchedule })
}

// SoleSpread returns the one spread constraint without which a pod would be Independent, or nil. It is nil too for a
// constraint that could refuse even its emptiest domain, or whose domains are single nodes.
func SoleSpread(pod *corev1.Pod, filtering schedconfig.Filtering) *corev1.TopologySpreadConstraint {
	hard := hardSpread(pod, filtering)
	if len(hard) != 1 || hard[0].MinDomains != nil || hard[0].TopologyKey == corev1.LabelHostname || !Independent(pod, filtering, 0) {
		return nil
	}
	return &hard[0]
}

// Unspread replaces a pod's spread constraints with one that refuses no node, and that keeps the default ones away.
func Unspread(pod *corev1.Pod) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway}}
}

// FewestInADomain counts the accepted nodes in each domain that a constraint could count for a pod, and returns the least.
func FewestInADomain(spread corev1.TopologySpreadConstraint, pod *corev1.Pod, nodes []*cluster.Node, accepted []string) int {
	takes, inDomain, required := sets.New(accepted...), map[string]int{}, nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, n := range nodes {
		domain, labelled := n.Labels[spread.TopologyKey]
		if _, known := inDomain[domain]; labelled && takes.Has(n.Name) {
			inDomain[domain]++
		} else if labelled && !known {
			if matches, err := required.Match(n.Node); matches || err != nil || ptr.Deref(spread.NodeAffinityPolicy, "") == corev1.NodeInclusionPolicyIgnore {
				inDomain[domain] = 0
			}
		}
	}
	if len(inDomain) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(inDomain)))
}
