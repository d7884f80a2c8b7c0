package nodes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func shuffle[T any](r *rand.Rand, items []T) {
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// forRandomWorlds checks a property of seeded groups and clusters.
func forRandomWorlds(t *testing.T, check func(*v1alpha1.NodeAssignmentGroup, Cluster) error) {
	t.Helper()
	for seed := range uint64(1500) {
		r := seeded(seed)
		assignment := func(name string) string {
			return fmt.Sprintf("{name: %s, numDesired: %d, percentDesired: %s, mode: %s, taintEffect: %s, schedulingMode: %s}", name, r.IntN(5),
				oneOf(r, "0", "10", "40"), oneOf(r, "LabelOnly", "LabelAndTaint"), oneOf(r, "NoSchedule", "NoExecute"), oneOf(r, "''", "PackLeft"))
		}
		spec := fmt.Sprintf("{assignments: [%s, %s, %s], defaultAssignment: %s}", assignment("a"), assignment("b"), assignment("c"), oneOf(r, "null", assignment("d")))
		var words []string
		for range r.IntN(20) {
			words = append(words, oneOf(r, "-", "a", "b", "c", "d", "gone")+oneOf(r, ",east", ",west")+oneOf(r, "", ",NoSchedule")+
				oneOf(r, "", ",Use", ",Avoid", ",Deny")+oneOf(r, "", "", "", "", "", "", ",ailing", ",failed", ",cordoned", ",protected", ",control"))
		}
		cluster := Cluster{Nodes: nodesOf(strings.Join(words, " "))}
		for _, node := range cluster.Nodes {
			cluster.Pods = append(cluster.Pods, Summarize(podOf(node.Name, r.IntN(100))))
		}
		if r.IntN(2) == 0 {
			cluster.Pods = append(cluster.Pods, unschedulable(r.IntN(100), time.Duration(r.IntN(30))*time.Second, ""))
		}
		shuffle(r, cluster.Nodes)
		if err := check(groupOf(t, spec), cluster); err != nil {
			t.Fatalf("seed %d: %v\n%s\n%v", seed, err, spec, words)
		}
	}
}

func TestQuotasAreFilledInOrder(t *testing.T) {
	forRandomWorlds(t, func(group *v1alpha1.NodeAssignmentGroup, cluster Cluster) error {
		got := Allocate(group, cluster.Nodes, now)
		earlier := map[string]bool{}
		for _, count := range got.Counts[:len(group.Spec.Assignments)] {
			earlier[count.Name] = true
			var members int32
			for _, node := range targets(group, cluster.Nodes) {
				if got.Assigned[node.Name] == count.Name {
					members++
				}
				if count.NumAssigned < count.NumDesired && isHealthy(node) && !earlier[got.Assigned[node.Name]] {
					return fmt.Errorf("%s is short but does not take %s", count.Name, node.Name)
				}
			}
			if members < count.NumAssigned || members > count.NumDesired {
				return fmt.Errorf("%d members for %+v", members, count)
			}
		}
		return nil
	})
}

func TestANodeHasOneAssignment(t *testing.T) {
	forRandomWorlds(t, func(group *v1alpha1.NodeAssignmentGroup, cluster Cluster) error {
		plan := Decide(group, cluster, now)
		for _, node := range after(plan, cluster.Nodes) {
			taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key != groupKey })
			if want := plan.Assigned[node.Name]; node.Labels[v1alpha1.GroupKeyPrefix+group.Name] != want || len(taints) > 1 || len(taints) == 1 && taints[0].Value != want {
				return fmt.Errorf("%s should be %q but has %v and %v", node.Name, want, node.Labels, taints)
			}
		}
		return nil
	})
}

func TestASecondPassChangesNothing(t *testing.T) {
	forRandomWorlds(t, func(group *v1alpha1.NodeAssignmentGroup, cluster Cluster) error {
		cluster.Nodes = after(Decide(group, cluster, now), cluster.Nodes)
		if changes := Decide(group, cluster, now).Changes; len(changes) > 0 {
			return fmt.Errorf("%s changes again", changes[0].Node.Name)
		}
		return nil
	})
}

func TestTheOrderOfNodesDoesNotMatter(t *testing.T) {
	forRandomWorlds(t, func(group *v1alpha1.NodeAssignmentGroup, cluster Cluster) error {
		first := Allocate(group, cluster.Nodes, now)
		slices.Reverse(cluster.Nodes)
		if diff := cmp.Diff(first.Assigned, Allocate(group, cluster.Nodes, now).Assigned); diff != "" {
			return fmt.Errorf("in reverse:\n%s", diff)
		}
		return nil
	})
}

func TestAPodThatFitsAMemberHasAnOpenOne(t *testing.T) {
	forRandomWorlds(t, func(group *v1alpha1.NodeAssignmentGroup, cluster Cluster) error {
		plan := Decide(group, cluster, now)
		loads, waiting := tally(cluster.Pods)
		for _, pod := range waiting {
			fits := map[bool]int{}
			for _, node := range after(plan, cluster.Nodes) {
				_, packed := plan.Fullness[node.Name]
				tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == groupKey })
				if packed && !tainted && loads[node.Name].leavesRoom(node, pod) {
					fits[node.Labels[packLeftKey] != string(v1alpha1.PackLeftDeny)]++
				}
			}
			if fits[false] > 0 && fits[true] == 0 {
				return fmt.Errorf("all %d nodes that fit are denied", fits[false])
			}
		}
		return nil
	})
}

func TestDeletionRemovesOnlyTheGroupsMarks(t *testing.T) {
	forRandomWorlds(t, func(group *v1alpha1.NodeAssignmentGroup, cluster Cluster) error {
		cluster.Nodes = after(Decide(group, cluster, now), cluster.Nodes)
		group.DeletionTimestamp = &metav1.Time{Time: now}
		for _, node := range after(Decide(group, cluster, now), cluster.Nodes) {
			if left := fmt.Sprint(node.Labels, node.Spec.Taints); strings.Contains(left, "/g") || node.Spec.Unschedulable != (len(node.Spec.Taints) == 1) {
				return fmt.Errorf("%s has %s", node.Name, left)
			}
		}
		return nil
	})
}
