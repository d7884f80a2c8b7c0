package configs

import (
	"context"
	"errors"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// act does the parts of a plan that touch what others made: leases, the Deployment's pods, and what is left over.
func (c *Controller) act(ctx context.Context, seen rollout.Seen, plan rollout.Plan) error {
	var errs []error
	if plan.ReleaseLease {
		errs = append(errs, c.release(ctx, seen.Config, seen.Lease, plan.Leader))
	}
	for _, pod := range seen.Pods {
		if names.RoleOf(pod) == names.RoleScheduler && pod.DeletionTimestamp == nil {
			errs = append(errs, c.markLeader(ctx, pod, pod.Name == plan.Leader))
		}
	}
	for _, pod := range plan.StalePods {
		errs = append(errs, deleteExactly(ctx, c.kube.CoreV1().Pods(pod.Namespace).Delete, pod, nil))
	}
	for _, pod := range plan.LostCanaries {
		errs = append(errs, deleteExactly(ctx, c.kube.CoreV1().Pods(pod.Namespace).Delete, pod, ptr.To[int64](0)))
	}
	for _, set := range plan.Orphans {
		errs = append(errs, deleteExactly(ctx, c.kube.AppsV1().ReplicaSets(set.Namespace).Delete, set, nil))
	}
	for _, lease := range plan.StaleLeases {
		errs = append(errs, deleteExactly(ctx, c.kube.CoordinationV1().Leases(lease.Namespace).Delete, lease, nil))
	}
	return errors.Join(errs...)
}

// deleteExactly deletes an object, and no later one of its name.
func deleteExactly(ctx context.Context, remove func(context.Context, string, metav1.DeleteOptions) error, object metav1.Object, graceSeconds *int64) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(object.GetUID())), GracePeriodSeconds: graceSeconds}
	if err := remove(ctx, object.GetName(), options); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s: %w", object.GetName(), err)
	}
	return nil
}

// release does what the holder would have done on a clean exit. The cached resourceVersion is the
// precondition: if anyone has renewed or taken the lease since, nothing is written.
func (c *Controller) release(ctx context.Context, config *config, lease *coordinationv1.Lease, holder string) error {
	released := lease.DeepCopy()
	released.Spec.HolderIdentity, released.Spec.LeaseDurationSeconds = ptr.To(""), ptr.To[int32](1)
	released.Spec.RenewTime = ptr.To(metav1.NowMicro())
	if _, err := c.kube.CoordinationV1().Leases(lease.Namespace).Update(ctx, released, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("releasing lease %s: %w", lease.Name, err)
	}
	c.recorder.Eventf(config, corev1.EventTypeWarning, "LeaseReleased", "The scheduler in pod %s exited while it led, so its lease was released for a follower.", holder)
	return nil
}

// markLeader makes the leader the costliest pod to delete, so that a rollout moves the lease only once.
func (c *Controller) markLeader(ctx context.Context, pod *corev1.Pod, leads bool) error {
	if metav1.HasAnnotation(pod.ObjectMeta, corev1.PodDeletionCost) == leads {
		return nil
	}
	cost := "null"
	if leads {
		cost = `"1000"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, corev1.PodDeletionCost, cost)
	_, err := c.kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("setting the deletion cost of pod %s: %w", pod.Name, err)
	}
	return nil
}
