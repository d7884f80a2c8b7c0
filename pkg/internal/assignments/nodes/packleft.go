package nodes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

const (
	defaultFullPercent = 80
	// margin is how much fuller a node counts for keeping the state that it has, so that it does not flap.
	margin = 0.10
	// widenEvery is how often the number of nodes open to an unschedulable pod doubles. Only the scheduler knows
	// of pod affinity, volumes and ports, so a node that seems to fit may not.
	widenEvery = 10 * time.Second
)

var stateEffects = map[v1alpha1.PackLeftState]corev1.TaintEffect{
	v1alpha1.PackLeftUse:   "",
	v1alpha1.PackLeftAvoid: corev1.TaintEffectPreferNoSchedule,
	v1alpha1.PackLeftDeny:  corev1.TaintEffectNoSchedule,
}

// UsesPackLeft says whether deciding for a group needs the cluster's pods.
func UsesPackLeft(group *v1alpha1.NodeAssignmentGroup) bool {
	return group.DeletionTimestamp == nil && slices.ContainsFunc(AssignmentsOf(group), func(a v1alpha1.NodeAssignment) bool {
		return a.SchedulingMode == v1alpha1.SchedulingModePackLeft
	})
}

// bin is a healthy member of a PackLeft assignment.
type bin struct {
	node       *corev1.Node
	load       load
	fullness   float64
	was, state v1alpha1.PackLeftState
}

func (b *bin) wasOpen() bool { return b.was == v1alpha1.PackLeftUse || b.was == v1alpha1.PackLeftAvoid }

func (b *bin) isOpen() bool { return b.state != v1alpha1.PackLeftDeny }

// packLeft returns the state of each member that should have one, by node name.
func (p *Plan) packLeft(group *v1alpha1.NodeAssignmentGroup, nodes []*corev1.Node, pods []*Pod, now time.Time) map[string]v1alpha1.PackLeftState {
	loads, unschedulable := tally(pods)
	states := map[string]v1alpha1.PackLeftState{}
	p.Fullness = map[string]float64{}
	key := v1alpha1.PackLeftKeyPrefix + group.Name
	for _, assignment := range AssignmentsOf(group) {
		if assignment.SchedulingMode != v1alpha1.SchedulingModePackLeft {
			continue
		}
		var bins []*bin
		for _, node := range nodes {
			if p.Assigned[node.Name] != assignment.Name {
				continue
			}
			was := v1alpha1.PackLeftState(node.Labels[key])
			if isHealthy(node) {
				l := load{}
				maps.Copy(l, loads[node.Name])
				bins = append(bins, &bin{node: node, load: l, fullness: l.fullness(node), was: was, state: v1alpha1.PackLeftDeny})
			} else if _, valid := stateEffects[was]; valid {
				// It takes no pods now, and should come back from a reboot as it was.
				states[node.Name] = was
			}
		}
		pack(bins, ptr.Deref(assignment.PackLeft, v1alpha1.PackLeftScheduling{}), unschedulable, now, &p.recheck)
		for _, b := range bins {
			states[b.node.Name], p.Fullness[b.node.Name] = b.state, b.fullness
		}
	}
	return states
}

// tally returns each node's load, and the unschedulable pods, longest waiting first.
func tally(pods []*Pod) (loads map[string]load, unschedulable []*Pod) {
	loads = map[string]load{}
	for _, pod := range pods {
		switch {
		case pod.waiting != nil:
			unschedulable = append(unschedulable, pod)
		case pod.node != "":
			if loads[pod.node] == nil {
				loads[pod.node] = load{}
			}
			loads[pod.node].add(pod)
		}
	}
	slices.SortFunc(unschedulable, func(a, b *Pod) int {
		return cmp.Or(a.waiting.since.Compare(b.waiting.since), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return loads, unschedulable
}

// pack opens some of the bins, which all start as Deny.
func pack(bins []*bin, settings v1alpha1.PackLeftScheduling, unschedulable []*Pod, now time.Time, recheck *deadline) {
	full := float64(ptr.Deref(settings.FullPercent, defaultFullPercent)) / 100
	for i, b := range rank(bins, func(b *bin) bool { return b.was == v1alpha1.PackLeftUse }) {
		// An empty node is not full, however low the threshold.
		if i == 0 || b.fullness > full || b.was == v1alpha1.PackLeftUse && b.fullness > max(0, full-margin) {
			b.state = v1alpha1.PackLeftUse
		}
	}

	rank(bins, (*bin).wasOpen)
	promised := map[*bin]load{}
	for _, pod := range unschedulable {
		openFor(pod, bins, promised, now, recheck)
	}

	// Nodes that were opened for a pod count towards the reserve, or each would draw another after it.
	reserve := max(1, int(settings.NumAvoid), len(bins)*int(ptr.Deref(settings.PercentAvoid, 0))/100)
	for _, b := range bins {
		if b.state == v1alpha1.PackLeftAvoid {
			reserve--
		}
	}
	for _, b := range bins {
		if reserve > 0 && !b.isOpen() {
			b.state = v1alpha1.PackLeftAvoid
			reserve--
		}
	}
}

// rank sorts the bins fullest first, ties by name descending. An incumbent has the margin in its favour.
func rank(bins []*bin, incumbent func(*bin) bool) []*bin {
	score := func(b *bin) float64 {
		if incumbent(b) {
			return b.fullness + margin
		}
		return b.fullness
	}
	slices.SortFunc(bins, func(a, b *bin) int { return cmp.Or(cmp.Compare(score(b), score(a)), byName(b.node, a.node)) })
	return bins
}

// openFor opens bins for an unschedulable pod, and closes none that it fits. promised has the loads of the
// bins on which earlier pods are expected to land.
func openFor(pod *Pod, bins []*bin, promised map[*bin]load, now time.Time, recheck *deadline) {
	admits := podinfo.Admits(&pod.waiting.constraints, func(taint *corev1.Taint) bool {
		return strings.HasPrefix(taint.Key, v1alpha1.PackLeftKeyPrefix)
	})
	fits := func(b *bin) bool { return b.load.leavesRoom(b.node, pod) && admits(b.node) }
	if pod.waiting.preempts && !slices.ContainsFunc(bins, fits) {
		// The scheduler preempts only on a node whose taints the pod tolerates.
		fits = func(b *bin) bool { return load{}.leavesRoom(b.node, pod) && admits(b.node) }
	}
	var open, closed []*bin
	for _, b := range bins {
		switch {
		case !fits(b):
		case b.isOpen():
			open = append(open, b)
		case b.wasOpen():
			b.state = v1alpha1.PackLeftAvoid
			open = append(open, b)
		default:
			closed = append(closed, b)
		}
	}

	wanted := 1
	for at := pod.waiting.since.Add(widenEvery); wanted < len(open)+len(closed) && recheck.reached(at, now); at = at.Add(widenEvery) {
		wanted *= 2
	}
	landing := slices.IndexFunc(open, func(b *bin) bool { return promised[b] == nil || promised[b].leavesRoom(b.node, pod) })
	if landing < 0 {
		landing, wanted = len(open), max(wanted, len(open)+1)
	}
	for _, b := range closed[:min(len(closed), max(0, wanted-len(open)))] {
		b.state = v1alpha1.PackLeftAvoid
		open = append(open, b)
	}
	if landing < len(open) {
		b := open[landing]
		if promised[b] == nil {
			promised[b] = maps.Clone(b.load)
		}
		promised[b].add(pod)
	}
}
