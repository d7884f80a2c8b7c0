package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

const (
	groupKey    = v1alpha1.GroupKeyPrefix + "g"
	packLeftKey = v1alpha1.PackLeftKeyPrefix + "g"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func groupOf(t testing.TB, spec string) *v1alpha1.NodeAssignmentGroup {
	t.Helper()
	group := &v1alpha1.NodeAssignmentGroup{ObjectMeta: metav1.ObjectMeta{Name: "g"}}
	if err := yaml.UnmarshalStrict([]byte(spec), &group.Spec); err != nil {
		t.Fatal(err)
	}
	return group
}

// nodesOf makes the nodes n0000 and so on, of 100 CPUs, one from each word. A word is an assignment or "-",
// followed by traits that are set off by commas.
func nodesOf(words string) (nodes []*corev1.Node) {
	for i, word := range strings.Fields(words) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("n%04d", i), Labels: map[string]string{}}}
		node.Labels[corev1.LabelHostname] = node.Name
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100"), corev1.ResourcePods: resource.MustParse("110")}
		ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
		traits := strings.Split(word, ",")
		if traits[0] != "-" {
			node.Labels[groupKey] = traits[0]
		}
		for _, trait := range traits[1:] {
			switch trait {
			case "ailing":
				ready.Status, ready.LastTransitionTime.Time = corev1.ConditionUnknown, now.Add(-4*time.Minute)
			case "failed":
				ready.Status, ready.LastTransitionTime.Time = corev1.ConditionFalse, now.Add(-5*time.Minute)
			case "cordoned":
				node.Spec.Unschedulable = true
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{
					Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now.Add(-time.Hour)},
				})
			case "protected":
				node.Labels[v1alpha1.ProtectedNodeLabel] = "true"
			case "control":
				node.Labels["node-role.kubernetes.io/control-plane"] = ""
			case "east", "west":
				node.Labels[corev1.LabelTopologyZone] = trait
			case "Use", "Avoid", "Deny":
				node.Labels[packLeftKey] = trait
			default:
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: groupKey, Value: traits[0], Effect: corev1.TaintEffect(trait)})
			}
		}
		node.Status.Conditions = []corev1.NodeCondition{ready}
		nodes = append(nodes, node)
	}
	return nodes
}

// after returns the nodes as a plan leaves them.
func after(plan Plan, nodes []*corev1.Node) []*corev1.Node {
	nodes = slices.Clone(nodes)
	for _, change := range plan.Changes {
		nodes[slices.Index(nodes, change.Node)] = change.result()
	}
	return nodes
}

// marksOf has a word for each node: its label or "-", and the effects of its taints.
func marksOf(nodes []*corev1.Node, key string) string {
	words := make([]string, len(nodes))
	for i, node := range nodes {
		if words[i] = node.Labels[key]; words[i] == "" {
			words[i] = "-"
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == key && key == groupKey {
				words[i] += "," + string(taint.Effect)
			}
		}
	}
	return strings.Join(words, " ")
}

func podOf(node string, cpus int) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(cpus), resource.DecimalSI)},
	}}}}}
}

// unschedulable returns a pod that has waited, and that must run on the given node if there is one.
func unschedulable(cpus int, waited time.Duration, node string) *Pod {
	pod := podOf("", cpus)
	if node != "" {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	}
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.NewTime(now.Add(-waited)),
	}}
	return Summarize(pod)
}
