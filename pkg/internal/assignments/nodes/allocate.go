// Package nodes decides which nodes a NodeAssignmentGroup takes, and how they are marked. It is pure.
package nodes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// Allocation is how a group shares out the nodes.
type Allocation struct {
	// Assigned has the assignment that each member should have, by node name. Other nodes are absent.
	Assigned map[string]string
	// Matched is the number of targeted nodes that are not protected.
	Matched int32
	// Counts has one entry for each assignment, the default one last. A member that is due to be replaced,
	// and stays for want of another node, is not counted.
	Counts []v1alpha1.AssignmentStatus
	// Obstacles has, by node, the key of another taint for which a targeted node is not counted.
	Obstacles map[string]string

	// recheck is when an unhealthy member falls due.
	recheck deadline
}

// Allocate shares out the nodes with the fewest moves from what their labels say. The group must pass [Check].
// One that is being deleted has no members.
func Allocate(group *v1alpha1.NodeAssignmentGroup, nodes []*corev1.Node, now time.Time) Allocation {
	if group.DeletionTimestamp != nil {
		return Allocation{}
	}
	targeted := targets(group, nodes)
	result := Allocation{Assigned: make(map[string]string, len(targeted)), Matched: int32(len(targeted)), Obstacles: obstacles(group, targeted)}
	shares, loose, spare := result.sortOut(group, targeted, now)

	var counted int32
	for i, s := range shares {
		s.keep(s.ailing)
		count := s.fill(loose, spare, shares[i+1:])
		s.keep(s.failed)
		for _, node := range s.members {
			result.Assigned[node.Name] = s.name
		}
		counted += int32(len(s.members))
		result.Counts = append(result.Counts, v1alpha1.AssignmentStatus{Name: s.name, NumDesired: int32(s.quota), NumAssigned: int32(count)})
	}
	if rest := group.Spec.DefaultAssignment; rest != nil {
		for _, node := range targeted {
			if result.Assigned[node.Name] == "" {
				result.Assigned[node.Name] = rest.Name
			}
		}
		left := result.Matched - counted
		result.Counts = append(result.Counts, v1alpha1.AssignmentStatus{Name: rest.Name, NumDesired: left, NumAssigned: left})
	}
	return result
}

// WhyPassedOver is a sentence, with a space before it, on the nodes that other taints make useless. It is empty if there are none.
func (a *Allocation) WhyPassedOver() string {
	if len(a.Obstacles) == 0 {
		return ""
	}
	keys := slices.Compact(slices.Sorted(maps.Values(a.Obstacles)))
	return fmt.Sprintf(" Nodes with the taint %s do not count; to use such nodes, target only them.", wording.FirstFew(keys, maxNamed))
}

// sortOut gives each share the healthy members that its quota allows. Of the other healthy nodes, loose ones
// change whatever happens, so that taking one costs no move, and spare ones could stay as they are.
func (a *Allocation) sortOut(group *v1alpha1.NodeAssignmentGroup, targeted []*corev1.Node, now time.Time) (shares []*share, loose, spare pool) {
	shareOf := map[string]*share{}
	for _, assignment := range group.Spec.Assignments {
		s := &share{name: assignment.Name, quota: quota(assignment, len(targeted))}
		shares, shareOf[s.name] = append(shares, s), s
	}
	key, rest := v1alpha1.GroupKeyPrefix+group.Name, ptr.Deref(group.Spec.DefaultAssignment, v1alpha1.NodeAssignment{}).Name
	var looseNodes, spareNodes []*corev1.Node
	for _, node := range targeted {
		current := node.Labels[key]
		s := shareOf[current]
		switch healthy := isHealthy(node) && a.Obstacles[node.Name] == ""; {
		case healthy && s != nil:
			s.members = append(s.members, node)
		case healthy && current == rest:
			spareNodes = append(spareNodes, node)
		case healthy:
			looseNodes = append(looseNodes, node)
		case s == nil:
		case a.Obstacles[node.Name] != "" || hasFailed(node, now, &a.recheck):
			s.failed = append(s.failed, node)
		default:
			s.ailing = append(s.ailing, node)
		}
	}
	for _, s := range shares {
		if len(s.members) > s.quota {
			looseNodes = append(looseNodes, s.retake(s.members)...)
		}
	}
	return shares, newPool(looseNodes), newPool(spareNodes)
}

// targets returns the nodes that a group shares out, in name order.
func targets(group *v1alpha1.NodeAssignmentGroup, nodes []*corev1.Node) []*corev1.Node {
	selector := labels.SelectorFromValidatedSet(group.Spec.TargetLabels)
	targeted := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		return node.Labels[v1alpha1.ProtectedNodeLabel] == "true" ||
			!selector.Matches(labels.Set(node.Labels)) ||
			selector.Empty() && podinfo.IsControlPlane(node)
	})
	slices.SortFunc(targeted, byName)
	return targeted
}

func byName(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) }

func quota(assignment v1alpha1.NodeAssignment, targeted int) int {
	if assignment.NumDesired == nil && assignment.PercentDesired == nil {
		return 1
	}
	count := int(ptr.Deref(assignment.NumDesired, 0))
	if percent := int(ptr.Deref(assignment.PercentDesired, 0)); percent > 0 {
		return max(count, 1, targeted*percent/100)
	}
	return count
}

// AssignmentsOf returns a group's assignments, the default one last.
func AssignmentsOf(group *v1alpha1.NodeAssignmentGroup) []v1alpha1.NodeAssignment {
	if rest := group.Spec.DefaultAssignment; rest != nil {
		return append(slices.Clone(group.Spec.Assignments), *rest)
	}
	return group.Spec.Assignments
}
