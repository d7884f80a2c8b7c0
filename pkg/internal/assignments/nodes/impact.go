package nodes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// Marked returns the nodes, in the same order, with the labels and taints that a group would give them in the end. PackLeft's are left out.
func Marked(group *v1alpha1.NodeAssignmentGroup, nodes []*corev1.Node, now time.Time) []*corev1.Node {
	effects, assigned := effectsOf(group), Allocate(group, nodes, now).Assigned
	marked := slices.Clone(nodes)
	for i, node := range nodes {
		name := assigned[node.Name]
		if change, needed := changeOf(node, now, mark{key: v1alpha1.GroupKeyPrefix + group.Name, value: name, effect: effects[name]}); needed {
			marked[i] = change.result()
		}
	}
	return marked
}

// Impact is what new labels and taints do to a running pod.
type Impact struct {
	// Evicted is true if a new NoExecute taint drives it off its node.
	Evicted bool
	// Stranded is true if no node's labels and taints would admit its replacement any more.
	Stranded bool
}

// ImpactOn compares two states of the nodes. home is the index of the pod's own.
func ImpactOn(pod *corev1.PodSpec, home int, before, after []*corev1.Node) Impact {
	evicts := func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectNoExecute && !slices.ContainsFunc(before[home].Spec.Taints, mark{taint.Key, taint.Value, taint.Effect}.is) &&
			!schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, slices.DeleteFunc(slices.Clone(pod.Tolerations), isTimed), &taint, true)
	}
	admits := podinfo.Admits(pod, func(taint *corev1.Taint) bool { return followsState(taint.Key) })
	return Impact{
		Evicted:  slices.ContainsFunc(after[home].Spec.Taints, evicts),
		Stranded: !admits(after[home]) && !slices.ContainsFunc(after, admits) && slices.ContainsFunc(before, admits),
	}
}

func isTimed(toleration corev1.Toleration) bool { return toleration.TolerationSeconds != nil }
