package nodes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// evictionPause lets the pods that one NoExecute taint has evicted find a place before the next.
const evictionPause = 10 * time.Second

// Cluster is what a decision rests on.
type Cluster struct {
	Nodes []*corev1.Node
	// Pods are all that are not finished. Only a group that [UsesPackLeft] needs them.
	Pods []*Pod
	// Vital names the nodes that run the operator or a scheduler.
	Vital sets.Set[string]
	// Homeless are the pods of the operator or a scheduler that have no node yet.
	Homeless []*corev1.Pod
}

// Plan is what a group needs done.
type Plan struct {
	Allocation
	// Changes has one entry for each node whose marks are wrong, in name order.
	Changes []Change
	// Fullness has the ratio of each healthy PackLeft member, by node name.
	Fullness map[string]float64
	// Withheld names the members that get no NoExecute taint because they are vital.
	Withheld []string
	// Queued counts the members that wait their turn for one.
	Queued int
}

// RecheckAfter is how soon the plan changes by time alone, or zero if it never does.
func (p *Plan) RecheckAfter() time.Duration { return time.Duration(p.recheck) }

// Decide works out each node's whole set of marks for a group, which must pass [Check] or be under deletion.
func Decide(group *v1alpha1.NodeAssignmentGroup, cluster Cluster, now time.Time) Plan {
	plan := Plan{Allocation: Allocate(group, cluster.Nodes, now)}
	nodes := slices.SortedFunc(slices.Values(cluster.Nodes), byName)
	members := plan.membership(group, nodes, cluster.Vital.Union(havens(cluster.Homeless, nodes)), now)

	var states map[string]v1alpha1.PackLeftState
	if UsesPackLeft(group) {
		// Whether a pod fits a node depends on the marks that the node is about to get.
		marked := make([]*corev1.Node, len(nodes))
		for i, node := range nodes {
			marked[i] = node
			if change, needed := changeOf(node, now, members[i]); needed {
				marked[i] = change.result()
			}
		}
		states = plan.packLeft(group, marked, cluster.Pods, now)
	}

	key := v1alpha1.PackLeftKeyPrefix + group.Name
	for i, node := range nodes {
		state := states[node.Name]
		if change, needed := changeOf(node, now, members[i], mark{key: key, value: string(state), effect: stateEffects[state]}); needed {
			plan.Changes = append(plan.Changes, change)
		}
	}
	return plan
}

// havens names one node for each homeless pod, since NoExecute could otherwise cover all that it may use.
// A node that already has such a taint is the last choice.
func havens(homeless []*corev1.Pod, nodes []*corev1.Node) sets.Set[string] {
	found := sets.New[string]()
	for _, pod := range homeless {
		for _, excused := range []func(*corev1.Taint) bool{podinfo.IsWaivable, podinfo.IsGroupTaint} {
			admits := podinfo.Admits(&pod.Spec, excused)
			if i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return isHealthy(node) && admits(node) }); i >= 0 {
				found.Insert(nodes[i].Name)
				break
			}
		}
	}
	return found
}

// Reopen takes a group's PackLeft marks off, for when nothing would open a closed node again.
func Reopen(group string, nodes []*corev1.Node) (changes []Change) {
	for _, node := range nodes {
		if change, needed := changeOf(node, time.Time{}, mark{key: v1alpha1.PackLeftKeyPrefix + group}); needed {
			changes = append(changes, change)
		}
	}
	return changes
}

// EffectOf is that of an assignment's taint, or empty if it has none.
func EffectOf(assignment v1alpha1.NodeAssignment) corev1.TaintEffect {
	if assignment.Mode != v1alpha1.ModeLabelAndTaint {
		return ""
	}
	return cmp.Or(assignment.TaintEffect, corev1.TaintEffectNoSchedule)
}

func effectsOf(group *v1alpha1.NodeAssignmentGroup) map[string]corev1.TaintEffect {
	effects := map[string]corev1.TaintEffect{}
	for _, assignment := range AssignmentsOf(group) {
		effects[assignment.Name] = EffectOf(assignment)
	}
	return effects
}

// membership returns each node's mark under the group's own key.
func (p *Plan) membership(group *v1alpha1.NodeAssignmentGroup, nodes []*corev1.Node, vital sets.Set[string], now time.Time) []mark {
	effects := effectsOf(group)
	key, nextEviction := v1alpha1.GroupKeyPrefix+group.Name, lastEviction(nodes).Add(evictionPause)
	marks := make([]mark, len(nodes))
	for i, node := range nodes {
		name := p.Assigned[node.Name]
		m := mark{key: key, value: name, effect: effects[name]}
		switch {
		case m.effect != corev1.TaintEffectNoExecute:
		case vital.Has(node.Name):
			p.Withheld = append(p.Withheld, node.Name)
			m = m.withoutEviction(node)
		case slices.ContainsFunc(node.Spec.Taints, m.is):
		case p.recheck.reached(nextEviction, now):
			nextEviction = now.Add(evictionPause)
		default:
			p.Queued++
			m = m.withoutEviction(node)
		}
		marks[i] = m
	}
	return marks
}

// withoutEviction keeps the milder taint that a node may have from before the effect became NoExecute.
func (m mark) withoutEviction(node *corev1.Node) mark {
	for _, m.effect = range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule} {
		if slices.ContainsFunc(node.Spec.Taints, m.is) {
			return m
		}
	}
	return mark{key: m.key, value: m.value}
}

// lastEviction is when any group last added a NoExecute taint. Read from the nodes, the pace outlives a restart.
func lastEviction(nodes []*corev1.Node) (last time.Time) {
	for _, node := range nodes {
		for _, taint := range node.Spec.Taints {
			if taint.Effect == corev1.TaintEffectNoExecute && strings.HasPrefix(taint.Key, v1alpha1.GroupKeyPrefix) &&
				taint.TimeAdded != nil && taint.TimeAdded.After(last) {
				last = taint.TimeAdded.Time
			}
		}
	}
	return last
}
