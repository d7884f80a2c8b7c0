package nodes

import (
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// Pod is the little that PackLeft needs of a pod, since all of a cluster's are cached.
type Pod struct {
	metav1.ObjectMeta

	node     string
	requests []request
	// waiting is set only while a scheduler finds no node for the pod.
	waiting *waiting
}

type request struct {
	name   corev1.ResourceName
	amount int64
}

type waiting struct {
	since       time.Time
	constraints corev1.PodSpec
	// preempts is true if the pod may displace those of the default priority.
	preempts bool
}

// Summarize reduces a pod that is not finished.
func Summarize(pod *corev1.Pod) *Pod {
	summary := &Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		node:       pod.Spec.NodeName,
		requests:   []request{{corev1.ResourcePods, 1}},
	}
	requests := resourcehelpers.PodRequests(guard.Summable(pod), resourcehelpers.PodResourcesOptions{UseStatusResources: true})
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if amount := amountOf(requests, name); amount > 0 {
			summary.requests = append(summary.requests, request{name, amount})
		}
	}
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
		return summary
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
			summary.waiting = &waiting{since: c.LastTransitionTime.Time, constraints: corev1.PodSpec{
				NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations,
			}}
			summary.waiting.preempts = ptr.Deref(pod.Spec.Priority, 0) > 0 && ptr.Deref(pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever
		}
	}
	return summary
}

// Counts says whether the pod takes room on a node or is unschedulable.
func (p *Pod) Counts() bool { return p.node != "" || p.waiting != nil }

// Differs says whether PackLeft could decide otherwise for another version of the pod.
func (p *Pod) Differs(other *Pod) bool {
	return p.node != other.node || !slices.Equal(p.requests, other.requests) || !reflect.DeepEqual(p.waiting, other.waiting)
}
