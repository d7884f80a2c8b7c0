package recommend

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// ranking is a preference among the types of nodes.
type ranking struct {
	words string
	terms []corev1.PreferredSchedulingTerm
}

// amounts are in the scheduler's units.
type amounts map[corev1.ResourceName]float64

func (a amounts) add(requests []cluster.Amount) {
	for _, request := range requests {
		a[request.Name] += float64(request.Value)
	}
}

// roomOf is what a node has beside the pods that come with it, and loadOf what the others take of that.
func roomOf(n *cluster.Node) (room, load amounts) {
	room, load, own := amounts{}, amounts{}, amounts{}
	for _, p := range n.Pods {
		if p.ComesWithNode() {
			own.add(p.Requests)
		} else if !p.Terminating {
			load.add(p.Requests)
		}
	}
	for name, value := range n.Allocatable {
		room[name] = max(0, float64(value)-own[name])
	}
	return room, load
}

// nodeType is the nodes with one value of the label that a preference goes by.
type nodeType struct {
	value string
	first *cluster.Node
	room  amounts
}

func spaceOf(c *cluster.Cluster, platform Platform, profile string) space {
	// Below this, kube-scheduler scores most nodes.
	const alwaysScored = 200
	sp := space{platform: platform, spreadOver: corev1.LabelHostname, sampled: len(c.Nodes) > alwaysScored}
	if slices.ContainsFunc(c.Nodes, func(n *cluster.Node) bool {
		return n.Labels[corev1.LabelTopologyZone] != c.Nodes[0].Labels[corev1.LabelTopologyZone]
	}) {
		sp.spreadOver = corev1.LabelTopologyZone
	}
	if !slices.ContainsFunc(c.Workloads, func(w *cluster.Workload) bool {
		return len(w.Pods) > 1 && !w.Pods[0].ComesWithNode() && w.Kind != cluster.Job
	}) {
		sp.spreadOver = ""
	}
	label, types := typesOf(c.Nodes)
	// Only pods that have a choice of types have anything to prefer.
	plain, accelerated, chosen, gpus := amounts{}, amounts{}, map[*nodeType]bool{}, map[string]bool{}
	for _, w := range c.Workloads {
		pods := w.Movable()
		if len(pods) == 0 || pods[0].ComesWithNode() || pods[0].Profile != profile {
			continue
		}
		demand, admits := plain, podinfo.Admits(&c.Spec(pods[0]).Spec, func(*corev1.Taint) bool { return false })
		for _, request := range pods[0].Requests {
			if cluster.IsGPU(request.Name) {
				demand, gpus[string(request.Name)] = accelerated, platform != EKS || request.Name == "nvidia.com/gpu"
			}
		}
		if choice := slices.DeleteFunc(slices.Clone(types), func(t *nodeType) bool { return !admits(t.first.Node) }); len(choice) > 1 {
			for _, t := range choice {
				chosen[t], sp.gpusShared = true, sp.gpusShared || t.first.HasGPUs()
			}
			for _, p := range pods {
				demand.add(p.Requests)
			}
		}
	}
	maps.DeleteFunc(gpus, func(_ string, allowed bool) bool { return !allowed })
	sp.gpus, types = slices.Sorted(maps.Keys(gpus)), slices.DeleteFunc(types, func(t *nodeType) bool { return !chosen[t] })
	sp.rankings = rank(label, types, plain, accelerated, sp.gpusShared)
	return sp
}

// typesOf goes by the label of few values that explains most of the nodes' prices.
func typesOf(nodes []*cluster.Node) (label string, types []*nodeType) {
	least := math.Inf(1)
	for _, key := range append([]string{corev1.LabelInstanceTypeStable}, cluster.PoolLabels...) {
		byValue, unexplained := map[string]*nodeType{}, 0.0
		for _, n := range nodes {
			value := n.Labels[key]
			if byValue[value] == nil {
				room, _ := roomOf(n)
				byValue[value] = &nodeType{value: value, first: n, room: room}
			}
			unexplained += math.Abs(n.Hourly - byValue[value].first.Hourly)
		}
		if delete(byValue, ""); len(byValue) > 0 && unexplained < least {
			label, least = key, unexplained
			types = slices.SortedFunc(maps.Values(byValue), func(a, b *nodeType) int { return strings.Compare(a.value, b.value) })
		}
	}
	return label, types
}

// rank returns the distinct ways to order the types, the most promising first.
func rank(label string, types []*nodeType, plain, accelerated amounts, gpusShared bool) (rankings []ranking) {
	// yield is how much of a demand a type holds for its price. Nodes with GPUs are judged by the pods that need them.
	yield := func(only corev1.ResourceName) func(*nodeType) float64 {
		return func(t *nodeType) float64 {
			demand, share := plain, math.Inf(1)
			if t.first.HasGPUs() && len(accelerated) > 0 {
				demand = accelerated
			}
			for name, asked := range demand {
				if only == "" || name == only {
					share = min(share, t.room[name]/asked)
				}
			}
			return min(share, math.MaxFloat32) / t.first.Hourly
		}
	}
	type way struct {
		words string
		yield func(*nodeType) float64
		step  float64
	}
	ways := []way{
		{"the node types that cost far less for these pods", yield(""), 1.5},
		{"the node types that cost least for these pods", yield(""), 1.1},
		{"nodes without GPUs", func(*nodeType) float64 { return 1 }, 1},
		{"the node types that cost least for their CPUs", yield(corev1.ResourceCPU), 1.1},
		{"the node types that cost least for their memory", yield(corev1.ResourceMemory), 1.1},
	}
	// Types that are nearly as good pack better as a mix than one after the other. But one idle GPU costs more than that gains.
	if gpusShared {
		ways[0], ways[1] = ways[1], ways[0]
	}
	for _, way := range ways {
		terms := termsFor(label, types, way.yield, way.step)
		if len(terms) > 0 && !slices.ContainsFunc(rankings, func(r ranking) bool { return reflect.DeepEqual(r.terms, terms) }) {
			rankings = append(rankings, ranking{way.words, terms})
		}
	}
	return rankings
}

// termsFor begins a new rank where a type yields less than the best of the last by some factor. Types with GPUs rank below
// all others, so that they are left to the pods that need them. The last rank needs no term.
func termsFor(label string, types []*nodeType, yield func(*nodeType) float64, step float64) (terms []corev1.PreferredSchedulingTerm) {
	const mostRanks = 6
	types = slices.SortedStableFunc(slices.Values(types), func(a, b *nodeType) int {
		return cmp.Or(falseFirst(a.first.HasGPUs(), b.first.HasGPUs()), cmp.Compare(yield(b), yield(a)))
	})
	var ranks [][]string
	var leader *nodeType
	for _, t := range types {
		if leader == nil || leader.first.HasGPUs() != t.first.HasGPUs() || yield(t)*step < yield(leader) && len(ranks) < mostRanks {
			leader, ranks = t, append(ranks, nil)
		}
		ranks[len(ranks)-1] = append(ranks[len(ranks)-1], t.value)
	}
	for i := 0; i < len(ranks)-1; i++ {
		terms = append(terms, corev1.PreferredSchedulingTerm{Weight: int32(100 * (len(ranks) - 1 - i) / (len(ranks) - 1)), Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: slices.Sorted(slices.Values(ranks[i]))}},
		}})
	}
	return terms
}
