package nodes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// share is one assignment while it is being filled.
type share struct {
	name    string
	quota   int
	members []*corev1.Node
	// ailing and failed have its label but are unhealthy, the latter for long enough to be replaced.
	ailing, failed []*corev1.Node
}

// keep makes members of as many of the nodes as the quota allows.
func (s *share) keep(nodes []*corev1.Node) {
	s.members = append(s.members, nodes[:min(len(nodes), s.quota-len(s.members))]...)
}

// fill takes nodes at the least cost, in the end from the last of the later shares, and returns how many it then has.
func (s *share) fill(loose, spare pool, later []*share) int {
	s.take(loose)
	s.take(spare)
	for _, other := range slices.Backward(later) {
		if len(s.members) == s.quota {
			break
		}
		theirs := newPool(other.members)
		s.take(theirs)
		other.members = theirs.nodes()
	}
	return len(s.members)
}

// retake chooses the members afresh among the nodes, and returns the others.
func (s *share) retake(nodes []*corev1.Node) []*corev1.Node {
	p := newPool(nodes)
	s.members = nil
	s.take(p)
	return p.nodes()
}

// take moves nodes from a pool until the quota is met: each from the zone with the fewest members, then by name.
func (s *share) take(p pool) {
	inZone := map[string]int{}
	for _, node := range s.members {
		inZone[zoneOf(node)]++
	}
	for len(s.members) < s.quota && len(p) > 0 {
		var best *corev1.Node
		var bestZone string
		for zone, nodes := range p {
			if best == nil || cmp.Or(cmp.Compare(inZone[zone], inZone[bestZone]), byName(nodes[0], best)) < 0 {
				best, bestZone = nodes[0], zone
			}
		}
		s.members = append(s.members, best)
		inZone[bestZone]++
		if p[bestZone] = p[bestZone][1:]; len(p[bestZone]) == 0 {
			delete(p, bestZone)
		}
	}
}

// pool holds healthy nodes by zone, in name order. No zone is empty.
type pool map[string][]*corev1.Node

func newPool(nodes []*corev1.Node) pool {
	p := pool{}
	for _, node := range nodes {
		zone := zoneOf(node)
		p[zone] = append(p[zone], node)
	}
	for _, zone := range p {
		slices.SortFunc(zone, byName)
	}
	return p
}

func (p pool) nodes() []*corev1.Node {
	var all []*corev1.Node
	for _, zone := range p {
		all = append(all, zone...)
	}
	return all
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }
