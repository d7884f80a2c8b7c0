package recommend

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const (
	fitPlugin      = "NodeResourcesFit"
	balancePlugin  = "NodeResourcesBalancedAllocation"
	spreadPlugin   = "PodTopologySpread"
	affinityPlugin = "NodeAffinity"
)

// settings are one point of the search.
type settings struct {
	strategy configv1.ScoringStrategyType
	// cpu, memory and gpu weigh the resources. gpu is 0 where GPUs do not count.
	cpu, memory, gpu int64
	// fit, balance, spread and affinity weigh the plugins. 0 leaves a plugin as it is, and for the last two its arguments too.
	fit, balance, spread, affinity int
	// ranking chooses among the space's.
	ranking  int
	allNodes bool
}

// space is what is worth trying in one cluster.
type space struct {
	platform Platform
	// spreadOver is the label that keeps replicas apart. It is empty if no workload has any.
	spreadOver string
	rankings   []ranking
	// gpus are the names of the GPUs that pods request. gpusShared is true if pods without any could use their nodes.
	gpus       []string
	gpusShared bool
	// sampled is true if a scheduler scores only some of the nodes.
	sampled bool
}

// start is a good guess: packing, but with replicas kept apart, and cheap nodes filled first.
func (sp space) start() settings {
	s := settings{strategy: configv1.MostAllocated, cpu: 1, memory: 1}
	if sp.platform != EKS {
		if s.fit, s.balance = 10, 10; len(sp.rankings) > 0 {
			s.affinity = 5
		}
		if s.affinity > 0 && sp.gpusShared {
			s.affinity = 10
		}
		if sp.spreadOver != "" {
			s.spread = 20
		}
	}
	return s
}

// neighbours differ from some settings in one respect. Those that tend to matter most come first.
func (sp space) neighbours(s settings) (all []settings) {
	vary := func(applies bool, change func(*settings)) {
		next := s
		if change(&next); applies && next != s && !slices.Contains(all, next) {
			all = append(all, next)
		}
	}
	free := sp.platform != EKS
	vary(free && sp.sampled, func(s *settings) { s.allNodes = !s.allNodes })
	for _, weight := range []int{5, schedconfig.Off, 10} {
		vary(free, func(s *settings) { s.balance = weight })
	}
	for i := range sp.rankings {
		vary(free && s.affinity > 0, func(s *settings) { s.ranking = i })
	}
	for _, weights := range [][2]int64{{2, 1}, {1, 2}, {1, 1}} {
		vary(true, func(s *settings) { s.cpu, s.memory = weights[0], weights[1] })
	}
	for _, weight := range []int{10, 5, 0} {
		vary(free && len(sp.rankings) > 0, func(s *settings) {
			if s.affinity = weight; weight == 0 {
				s.ranking = 0
			}
		})
	}
	for _, weight := range []int{5, 10} {
		vary(free, func(s *settings) { s.fit = weight })
	}
	vary(free, func(s *settings) { s.strategy = configv1.RequestedToCapacityRatio })
	vary(true, func(s *settings) { s.strategy = configv1.MostAllocated })
	vary(len(sp.gpus) > 0, func(s *settings) { s.gpu = 3 - s.gpu })
	// The spread never goes: one run in which no replicas meet by chance would not show that it is needless.
	for _, weight := range []int{40, 20} {
		vary(free && sp.spreadOver != "", func(s *settings) { s.spread = weight })
	}
	return all
}

func (sp space) tuning(s settings) schedconfig.Tuning {
	t := schedconfig.Tuning{
		Strategy: &configv1.ScoringStrategy{Type: s.strategy}, AllNodes: s.allNodes,
		Weights: map[string]int{fitPlugin: s.fit, balancePlugin: s.balance, spreadPlugin: s.spread, affinityPlugin: s.affinity},
	}
	if sp.platform == EKS {
		t.Weights = nil
	}
	if s.cpu != s.memory || s.gpu > 0 {
		t.Strategy.Resources = []configv1.ResourceSpec{{Name: string(corev1.ResourceCPU), Weight: s.cpu}, {Name: string(corev1.ResourceMemory), Weight: s.memory}}
		for i := 0; i < len(sp.gpus) && s.gpu > 0; i++ {
			t.Strategy.Resources = append(t.Strategy.Resources, configv1.ResourceSpec{Name: sp.gpus[i], Weight: s.gpu})
		}
	}
	if s.strategy == configv1.RequestedToCapacityRatio {
		t.Strategy.RequestedToCapacityRatio = &configv1.RequestedToCapacityRatioParam{
			Shape: []configv1.UtilizationShapePoint{{Utilization: 0, Score: 0}, {Utilization: 50, Score: 2}, {Utilization: 100, Score: 10}},
		}
	}
	if s.spread > 0 {
		t.SpreadOver = []string{sp.spreadOver}
	}
	if s.affinity > 0 {
		t.Preferred = sp.rankings[s.ranking].terms
	}
	return t
}

// describe has a phrase for each setting.
func (sp space) describe(s settings) []string {
	weighted := func(text string, weight int) string {
		if weight == 0 {
			return text
		}
		return fmt.Sprintf("%s (weight %d)", text, weight)
	}
	phrases := []string{weighted(string(s.strategy), s.fit)}
	var resources []string
	for _, r := range sp.tuning(s).Strategy.Resources {
		resources = append(resources, fmt.Sprintf("%s %d", r.Name, r.Weight))
	}
	if len(resources) > 0 {
		phrases = append(phrases, "by "+wording.Series(resources))
	}
	if s.balance > 0 {
		phrases = append(phrases, weighted("balanced allocation", s.balance))
	}
	if s.spread > 0 {
		phrases = append(phrases, weighted("soft spread over "+sp.spreadOver, s.spread))
	}
	if s.affinity > 0 {
		phrases = append(phrases, weighted("prefer "+sp.rankings[s.ranking].words, s.affinity))
	}
	if s.allNodes {
		phrases = append(phrases, "score all nodes")
	}
	return phrases
}
