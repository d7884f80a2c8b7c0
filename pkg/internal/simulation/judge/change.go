package judge

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// Change is how one profile's filters differ from another's. It proves for which pods they accept the same nodes in every
// state of the cluster, so that nothing need be asked about those.
type Change struct {
	// Lenient is true if the candidate may accept a node that the baseline refuses.
	Lenient bool
	// everything is true if there is no such proof for any pod.
	everything bool
	// stock is true if both run all of upstream's filters, and no others.
	stock bool
	// nodes are those that only one of the two added affinities matches.
	nodes []*cluster.Node
	// spread has the hard default constraints of both, if they differ, and unlabelled the nodes that lack one's key.
	spread     []corev1.TopologySpreadConstraint
	unlabelled []*cluster.Node
}

// Unknown is a change of which nothing can be proved.
func Unknown(lenient bool) Change { return Change{everything: true, Lenient: lenient} }

// Compare takes the cluster's nodes.
func Compare(candidate, baseline schedconfig.Filtering, nodes []*cluster.Node) Change {
	if candidate.Digest != baseline.Digest {
		return Unknown(true)
	}
	c := Change{stock: candidate.Stock}
	if !equality.Semantic.DeepEqual(candidate.Spread, baseline.Spread) {
		c.spread, c.Lenient = slices.Concat(candidate.Spread, baseline.Spread), len(baseline.Spread) > 0
	}
	after, before := matcher(candidate.Affinity), matcher(baseline.Affinity)
	for _, n := range nodes {
		if accepted := after(n.Node); accepted != before(n.Node) {
			c.nodes, c.Lenient = append(c.nodes, n), c.Lenient || accepted
		}
		if slices.ContainsFunc(c.spread, func(s corev1.TopologySpreadConstraint) bool { _, has := n.Labels[s.TopologyKey]; return !has }) {
			c.unlabelled = append(c.unlabelled, n)
		}
	}
	return c
}

func matcher(selector *corev1.NodeSelector) func(*corev1.Node) bool {
	if selector == nil {
		return func(*corev1.Node) bool { return true }
	}
	lazy := nodeaffinity.NewLazyErrorNodeSelector(selector)
	return func(node *corev1.Node) bool {
		matches, _ := lazy.Match(node) // A scheduler does not start with a selector that is invalid.
		return matches
	}
}

// None says whether both accept the same nodes for every pod.
func (c Change) None() bool { return !c.everything && len(c.nodes)+len(c.spread) == 0 }

// Excludes says whether the added affinities differ on a node.
func (c Change) Excludes(n *cluster.Node) bool { return slices.Contains(c.nodes, n) }

// Affects says whether the two could answer differently about a pod. peers bounds how many pods a spread constraint
// of it will count, and target is its only node, or nil.
func (c Change) Affects(pod *corev1.Pod, peers int, target *cluster.Node) bool {
	if c.everything {
		return true
	}
	nodes := c.nodes
	// Default constraints apply only to a pod that has none of its own.
	if len(c.spread) > 0 && len(pod.Spec.TopologySpreadConstraints) == 0 {
		// A constraint counts only the nodes that a pod may go to, and one node has no skew.
		alone := target != nil && c.stock && !slices.ContainsFunc(c.spread, func(s corev1.TopologySpreadConstraint) bool {
			return s.MinDomains != nil || ptr.Deref(s.NodeAffinityPolicy, "") == corev1.NodeInclusionPolicyIgnore
		})
		if !alone && binds(c.spread, peers) {
			return true
		}
		nodes = slices.Concat(nodes, c.unlabelled)
	}
	if target != nil && c.stock {
		return slices.Contains(nodes, target)
	}
	if !c.stock {
		return len(nodes) > 0
	}
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return slices.ContainsFunc(nodes, func(n *cluster.Node) bool {
		matches, err := required.Match(n.Node)
		_, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(klog.Logger{}, n.Spec.Taints, pod.Spec.Tolerations, repels, true)
		return err != nil || matches && !repelled
	})
}

// binds is false for constraints whose skew no number of pods could exceed. They then refuse only nodes without their key.
func binds(spread []corev1.TopologySpreadConstraint, pods int) bool {
	return slices.ContainsFunc(spread, func(s corev1.TopologySpreadConstraint) bool { return int(s.MaxSkew) < pods })
}
