package recommend

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// fullest is how much of their CPU, memory and pods the nodes that stay may have requested. The rest is room for rollouts.
const fullest = 0.93

// classesOf groups the nodes that the same pods can use, as far as taints and hardware tell. The dearest come first, so
// that their pods can still move to cheap ones.
func classesOf(nodes []*cluster.Node) [][]*cluster.Node {
	byKey := map[string][]*cluster.Node{}
	for _, n := range nodes {
		parts := []string{n.Labels[corev1.LabelOSStable], n.Labels[corev1.LabelArchStable], fmt.Sprint(n.Unreachable, n.Spec.Unschedulable, n.HasGPUs())}
		for _, taint := range n.Spec.Taints {
			parts = append(parts, taint.ToString())
		}
		key := fmt.Sprint(slices.Sorted(slices.Values(parts)))
		byKey[key] = append(byKey[key], n)
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b []*cluster.Node) int {
		return cmp.Or(cmp.Compare(b[0].Hourly, a[0].Hourly), cmp.Compare(a[0].Name, b[0].Name))
	})
}

// stock is what some nodes have, and what their pods take of it.
type stock struct{ room, load amounts }

func newStock() *stock { return &stock{amounts{}, amounts{}} }

// ledger is the arithmetic of one class. It only chooses what the scheduler is asked.
type ledger struct {
	*stock
	nodes map[*cluster.Node]stock
	zones map[string]*stock
	// reserve is the share that must stay free besides.
	reserve float64
}

func newLedger(nodes []*cluster.Node, survive Survival) *ledger {
	l := &ledger{stock: newStock(), nodes: map[*cluster.Node]stock{}, zones: map[string]*stock{}}
	for _, n := range nodes {
		room, load := roomOf(n)
		l.nodes[n], l.zones[n.Zone()] = stock{room, load}, cmp.Or(l.zones[n.Zone()], newStock())
		for _, sum := range []*stock{l.stock, l.zones[n.Zone()]} {
			for name := range room {
				sum.room[name], sum.load[name] = sum.room[name]+room[name], sum.load[name]+load[name]
			}
		}
	}
	if survive == SurviveZone && len(l.zones) > 1 {
		l.reserve = 1 / float64(len(l.zones))
	} else if survive != "" {
		l.reserve = 1 / float64(max(2, len(nodes)))
	}
	return l
}

// spares says whether the class's pods would still have room without a node.
func (l *ledger) spares(n *cluster.Node) bool {
	for name, load := range l.load {
		most := 1 - l.reserve
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourcePods {
			most *= fullest
		}
		if load > most*(l.room[name]-l.nodes[n].room[name]) {
			return false
		}
	}
	return true
}

// take chooses the candidate that costs most for what it has of the resources that are scarce in its zone, and among equals
// the most wasteful. It returns nil if none can be spared.
func (l *ledger) take(candidates []*cluster.Node) (best *cluster.Node) {
	// A higher power lets the fullest resource decide alone, which leaves too few of the nodes that suit most pods.
	const steepness = 6
	scarcity := map[string]amounts{}
	for name, zone := range l.zones {
		scarcity[name] = amounts{}
		for resource, load := range zone.load {
			if room := max(1, zone.room[resource]); load > 0 {
				scarcity[name][resource] = math.Pow(load/room, steepness) / room
			}
		}
	}
	var highest float64
	for _, n := range candidates {
		worth := 0.0
		for resource, scarce := range scarcity[n.Zone()] {
			worth += scarce * l.nodes[n].room[resource]
		}
		// Steps of a few percent make equals of nodes that differ only in their daemons.
		dearness := math.Round(20 * math.Log(n.Hourly/worth))
		if (best == nil || dearness > highest || dearness == highest && l.waste(n) > l.waste(best)) && l.spares(n) {
			best, highest = n, dearness
		}
	}
	if best != nil {
		for name, value := range l.nodes[best].room {
			l.room[name] -= value
			l.zones[best.Zone()].room[name] -= value
		}
	}
	return best
}

// waste is highest for an empty node, and then for one whose CPU and memory are most unevenly used: one will run out first.
func (l *ledger) waste(n *cluster.Node) float64 {
	share := func(name corev1.ResourceName) float64 { return l.nodes[n].load[name] / max(1, l.nodes[n].room[name]) }
	if len(l.nodes[n].load) == 0 {
		return 1
	}
	return math.Abs(share(corev1.ResourceCPU) - share(corev1.ResourceMemory))
}

// takeAll returns all the candidates that the class can spare together.
func (l *ledger) takeAll(candidates []*cluster.Node) (taken []*cluster.Node) {
	candidates = slices.Clone(candidates)
	for n := l.take(candidates); n != nil; n = l.take(candidates) {
		taken, candidates = append(taken, n), slices.DeleteFunc(candidates, func(other *cluster.Node) bool { return other == n })
	}
	return taken
}
