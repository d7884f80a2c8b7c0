package configs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// waitingBatch gathers the events of pending pods, so that no flood of them keeps a config syncing.
const waitingBatch = time.Second

// newWaitingPods watches the pods without a node while some config looks for those that its last edit, or a rule, strands.
func (c *Controller) newWaitingPods(ctx context.Context) *cluster.OnDemand {
	wake := func() {
		for _, name := range c.waiting.Users() {
			c.controller.EnqueueAfter(name, waitingBatch)
		}
	}
	// In a healthy cluster every pod passes through here, and none of them is news.
	note := func(object any) {
		if pod, ok := object.(*corev1.Pod); !ok || refusal(pod) != nil || pod.Spec.SchedulerName != corev1.DefaultSchedulerName {
			wake()
		}
	}
	return cluster.NewOnDemand(ctx, func() (cache.SharedIndexInformer, error) {
		informer := coreinformers.NewFilteredPodInformer(c.kube, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
			options.FieldSelector = "spec.nodeName=,status.phase=" + string(corev1.PodPending)
		})
		if err := informer.SetTransform(trimWaiting); err != nil {
			return nil, err
		}
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: note, DeleteFunc: note, UpdateFunc: func(_, updated any) { note(updated) },
		})
		return informer, err
	})
}

func refusal(pod *corev1.Pod) *corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && (c.Reason == corev1.PodReasonUnschedulable || c.Reason == corev1.PodReasonSchedulerError)
	})
	if i < 0 {
		return nil
	}
	return &pod.Status.Conditions[i]
}

// ruled is all that is kept of the annotations of a pod to which rules were applied.
var ruled = map[string]string{assignmentsv1alpha1.AppliedRulesAnnotation: "some"}

// trimWaiting bounds what one pod can cost, whatever its author wrote.
func trimWaiting(object any) (any, error) {
	const longest = 253
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	trimmed := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
	}}
	if len(pod.Spec.SchedulerName) <= longest && len(pod.Spec.SchedulingGates) == 0 {
		trimmed.Spec.SchedulerName = pod.Spec.SchedulerName
	}
	if pod.Annotations[assignmentsv1alpha1.AppliedRulesAnnotation] != "" {
		trimmed.Annotations = ruled
	}
	if owner := podinfo.Controller(pod); owner != nil {
		trimmed.OwnerReferences = []metav1.OwnerReference{{Kind: owner.Kind, Name: owner.Name, Controller: owner.Controller}}
	}
	if refused := refusal(pod); refused != nil {
		trimmed.Status.Conditions = []corev1.PodCondition{{Type: refused.Type, Reason: refused.Reason, LastTransitionTime: refused.LastTransitionTime}}
	}
	return trimmed, nil
}

// observeWaiting groups the pods without a node, for a config that has a watch.
func (c *Controller) observeWaiting(config *config, needed bool) (waiting []rollout.WaitingPods, known bool) {
	if !needed {
		c.waiting.Release(config.Name)
		return nil, false
	}
	informer, err := c.waiting.Acquire(config.Name)
	if err != nil {
		klog.ErrorS(err, "Cannot watch pending pods", "config", config.Name)
	}
	if err != nil || !informer.HasSynced() {
		c.controller.EnqueueAfter(config.Name, waitingBatch)
		return nil, false
	}
	groups := map[rollout.WaitingPods]rollout.WaitingPods{}
	for _, object := range informer.GetStore().List() {
		pod := object.(*corev1.Pod)
		if pod.Namespace == names.Namespace || pod.DeletionTimestamp != nil {
			continue
		}
		key, at := rollout.WaitingPods{Owner: podinfo.OwnerOf(pod), Profile: pod.Spec.SchedulerName}, pod.CreationTimestamp.Time
		if refused := refusal(pod); refused != nil {
			key.Refused, key.Erred, key.Ruled, at = true, refused.Reason == corev1.PodReasonSchedulerError, len(pod.Annotations) > 0, refused.LastTransitionTime.Time
		}
		group, found := groups[key]
		if !found {
			group = key
			group.Earliest = at
		}
		group.Earliest, group.Latest = slices.MinFunc([]time.Time{group.Earliest, at}, time.Time.Compare), slices.MaxFunc([]time.Time{group.Latest, at}, time.Time.Compare)
		groups[key] = group
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b rollout.WaitingPods) int { return cmp.Compare(a.Owner, b.Owner) }), true
}
