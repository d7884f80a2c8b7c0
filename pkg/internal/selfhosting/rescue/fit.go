// Package rescue binds the operator's and the schedulers' own pods, for when no scheduler is left to do it.
package rescue

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// Stuck says whether a pod is one of ours that waits for a node. Probes are not: binding one would fake its answer.
func Stuck(pod *corev1.Pod) bool {
	return waits(pod) && podinfo.IsOwnPod(pod)
}

// StuckNetworkPod says whether a waiting pod may be one that sets up a new cluster's network, and needs nothing of a
// scheduler but a node. Those run on the host network.
func StuckNetworkPod(pod *corev1.Pod) bool {
	claims := func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil }
	return waits(pod) && pod.Spec.HostNetwork && pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.ResourceClaims) == 0 && !slices.ContainsFunc(pod.Spec.Volumes, claims)
}

func waits(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0
}

// candidates returns some nodes that suit a pod while empty. Those that it prefers come first, and then those that
// run the fewest of its siblings. Those that a taint closes to it, or that are cordoned, come after all others.
func candidates(pod *corev1.Pod, nodes []*corev1.Node, neighbours []corev1.Pod) []*corev1.Node {
	siblings := map[string]int{}
	for _, other := range neighbours {
		if podinfo.TemplateOf(&other) == podinfo.TemplateOf(pod) && other.DeletionTimestamp == nil && !podinfo.Finished(&other) {
			siblings[other.Spec.NodeName]++
		}
	}
	lastHope := isLastHope(pod, neighbours)
	admits := podinfo.Admits(&pod.Spec, func(taint *corev1.Taint) bool {
		return podinfo.IsWaivable(taint) || lastHope && taint.Effect == corev1.TaintEffectNoSchedule
	})
	welcomes := podinfo.Admits(&pod.Spec, func(*corev1.Taint) bool { return false })
	var suited, lastResort []*corev1.Node
	for _, node := range nodes {
		switch {
		case !hasRoom(node, pod, nil):
		case pod.Spec.HostNetwork:
			// Its node is not ready until it runs, and a sibling would have its ports.
			if welcomes(node) && (pod.GenerateName == "" || siblings[node.Name] == 0) {
				suited = append(suited, node)
			}
		case !ready(node) || node.Spec.Unschedulable && !lastHope || !admits(node):
		case welcomes(node) && !node.Spec.Unschedulable:
			suited = append(suited, node)
		default:
			lastResort = append(lastResort, node)
		}
	}
	prefers := preference(pod)
	favourites := slices.DeleteFunc(slices.Clone(suited), func(node *corev1.Node) bool { return !prefers(node) })
	var ordered []*corev1.Node
	for _, group := range [][]*corev1.Node{favourites, slices.DeleteFunc(suited, prefers), lastResort} {
		slices.SortStableFunc(group, func(a, b *corev1.Node) int { return cmp.Compare(siblings[a.Name], siblings[b.Name]) })
		ordered = append(ordered, group[:min(len(group), maxTries)]...)
	}
	return ordered
}

// preference returns a test of whether a node meets any of a pod's preferred node affinity.
func preference(pod *corev1.Pod) func(*corev1.Node) bool {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
			return func(node *corev1.Node) bool { return terms.Score(node) > 0 }
		}
	}
	return func(*corev1.Node) bool { return false }
}

// isLastHope says whether a pod is the primary's, and no other of its schedulers is ready. The stock scheduler's
// static pod outlasts a drain of the only control-plane node, and any taint, so what has replaced it must too.
func isLastHope(pod *corev1.Pod, neighbours []corev1.Pod) bool {
	isPrimary := func(pod *corev1.Pod) bool {
		return names.ConfigOf(pod) == v1alpha1.PrimaryName && names.RoleOf(pod) == names.RoleScheduler
	}
	return isPrimary(pod) && !slices.ContainsFunc(neighbours, func(other corev1.Pod) bool {
		return isPrimary(&other) && other.DeletionTimestamp == nil && podinfo.Ready(&other)
	})
}

// kubeletMakesRoom says whether a pod may be bound to a full node: no scheduler will preempt for it, but it is
// critical, so the kubelet will. The primary's pods have no scheduler to do that when none of them is left.
func kubeletMakesRoom(pod *corev1.Pod, neighbours []corev1.Pod) bool {
	const systemCritical = 2_000_000_000
	attempted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	return (pod.Spec.SchedulerName == names.Binder || !attempted && isLastHope(pod, neighbours)) && ptr.Deref(pod.Spec.Priority, 0) >= systemCritical
}

func ready(node *corev1.Node) bool { return podinfo.Readiness(node).Status == corev1.ConditionTrue }

// hasRoom says whether a pod's requests fit beside those of a node's residents.
func hasRoom(node *corev1.Node, pod *corev1.Pod, residents []corev1.Pod) bool {
	needed := requests(pod)
	for i := range residents {
		if podinfo.Finished(&residents[i]) {
			continue
		}
		for name, amount := range requests(&residents[i]) {
			if total, matters := needed[name]; matters {
				total.Add(amount)
				needed[name] = total
			}
		}
	}
	for name, total := range needed {
		if total.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

func requests(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelpers.PodRequests(guard.Summable(pod), resourcehelpers.PodResourcesOptions{UseStatusResources: true})
	list[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	for name, amount := range list {
		if amount.IsZero() {
			delete(list, name)
		}
	}
	return list
}
