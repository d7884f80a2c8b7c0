package configs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// clusterRules is the pod webhook's informer of the only rules that may name a profile. In an operator that serves no
// webhook it never starts, and no rule applies.
func (c *Controller) clusterRules() cache.SharedIndexInformer {
	return c.caches.Ours.Assignments().V1alpha1().ClusterPodAssignmentRules().Informer()
}

// rulesName says whether a pod rule sends pods to one of the profiles, other than the default one.
func (c *Controller) rulesName(profiles []string) bool {
	return c.compiler.Platform.Assignments && slices.ContainsFunc(c.clusterRules().GetStore().List(), func(rule any) bool {
		profile := rule.(*assignmentsv1alpha1.ClusterPodAssignmentRule).Spec.Scheduling.SchedulerName
		return profile != corev1.DefaultSchedulerName && slices.Contains(profiles, profile)
	})
}

// followRules wakes the configs in batches, since rules often come by the hundred.
func (c *Controller) followRules() {
	if !c.compiler.Platform.Assignments {
		return
	}
	wake := func(any) {
		for _, name := range c.allKeys(nil) {
			c.controller.EnqueueAfter(name, waitingBatch)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, updated any) { wake(updated) }}
	if _, err := c.clusterRules().AddEventHandler(handler); err != nil {
		klog.ErrorS(err, "Cannot follow the pod rules")
	}
}
