package nodes

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// These cover the ways in which a group's own taints could keep a pod off every node.

func closedNode(name, key, value string, effect corev1.TaintEffect) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{key: value}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Value: value, Effect: effect}}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10"), corev1.ResourcePods: resource.MustParse("10")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func groupOfAll(assignment v1alpha1.NodeAssignment) *v1alpha1.NodeAssignmentGroup {
	return &v1alpha1.NodeAssignmentGroup{ObjectMeta: metav1.ObjectMeta{Name: "g"}, Spec: v1alpha1.NodeAssignmentGroupSpec{DefaultAssignment: &assignment}}
}

func TestNoExecuteIsLiftedFromOneNodeForAHomelessScheduler(t *testing.T) {
	const key, evicts = v1alpha1.GroupKeyPrefix + "g", corev1.TaintEffectNoExecute
	plan := Decide(groupOfAll(v1alpha1.NodeAssignment{Name: "a", Mode: v1alpha1.ModeLabelAndTaint, TaintEffect: evicts}), Cluster{
		Nodes:    []*corev1.Node{closedNode("n1", key, "a", evicts), closedNode("n2", key, "a", evicts)},
		Homeless: []*corev1.Pod{{}},
	}, time.Now())
	if diff := cmp.Diff([]string{"n1"}, plan.Withheld); diff != "" || len(plan.Changes) != 1 || len(plan.Changes[0].Taints) != 0 {
		t.Errorf("changes %+v; withheld (-want +got):\n%s", plan.Changes, diff)
	}
}

func TestReopenKeepsMembership(t *testing.T) {
	node := closedNode("n1", v1alpha1.PackLeftKeyPrefix+"g", "Deny", corev1.TaintEffectNoSchedule)
	node.Labels[v1alpha1.GroupKeyPrefix+"g"] = "a"
	reopened := Reopen("g", []*corev1.Node{node})[0].result()
	if diff := cmp.Diff(map[string]string{v1alpha1.GroupKeyPrefix + "g": "a"}, reopened.Labels); diff != "" || len(reopened.Spec.Taints) > 0 {
		t.Errorf("taints %v; labels (-want +got):\n%s", reopened.Spec.Taints, diff)
	}
}

func TestPackLeftOpensNodesOnWhichAPodCouldPreempt(t *testing.T) {
	now := time.Now()
	pod := func(node string, priority int32) *Pod {
		requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("6")}
		return Summarize(&corev1.Pod{
			Spec: corev1.PodSpec{NodeName: node, Priority: &priority, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.NewTime(now.Add(-time.Minute)),
			}}},
		})
	}
	// Of three closed nodes, the first and the reserve open in any case.
	for priority, wantOpened := range map[int32]int{0: 2, 1000: 3} {
		cluster := Cluster{Pods: []*Pod{pod("", priority)}}
		for _, name := range []string{"n1", "n2", "n3"} {
			node := closedNode(name, v1alpha1.PackLeftKeyPrefix+"g", "Deny", corev1.TaintEffectNoSchedule)
			node.Labels[v1alpha1.GroupKeyPrefix+"g"] = "a"
			cluster.Nodes, cluster.Pods = append(cluster.Nodes, node), append(cluster.Pods, pod(name, 0))
		}
		plan := Decide(groupOfAll(v1alpha1.NodeAssignment{Name: "a", SchedulingMode: v1alpha1.SchedulingModePackLeft}), cluster, now)
		if len(plan.Changes) != wantOpened {
			t.Errorf("for priority %d, %d nodes open, want %d", priority, len(plan.Changes), wantOpened)
		}
	}
}
