package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// RestartWorkloads restarts one workload after another, outside the schedulers' namespace, and waits until each runs
// again. Deployments and StatefulSets are rolled, as by kubectl rollout restart. DaemonSets have no choice of nodes, and stay.
func (c *Cluster) RestartWorkloads(ctx context.Context) error {
	return c.eachController(ctx, metav1.NamespaceAll, func(pods []corev1.Pod) error {
		switch owner := metav1.GetControllerOf(&pods[0]); owner.Kind {
		case "DaemonSet":
			return nil
		case "ReplicaSet":
			set, err := c.Kube.AppsV1().ReplicaSets(pods[0].Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if deployment := metav1.GetControllerOf(set); deployment != nil {
				return c.roll(ctx, "deployments", set.Namespace, deployment.Name, c.deploymentsRun)
			}
		case "StatefulSet":
			return c.roll(ctx, "statefulsets", pods[0].Namespace, owner.Name, c.statefulSetsRun)
		}
		return c.replace(ctx, pods)
	})
}

// ReplacePods deletes the pods of one controller after another in a namespace, and waits until the scheduler has answered
// for their successors.
func (c *Cluster) ReplacePods(ctx context.Context, namespace string) error {
	return c.eachController(ctx, namespace, func(pods []corev1.Pod) error { return c.replace(ctx, pods) })
}

func (c *Cluster) eachController(ctx context.Context, namespace string, restart func([]corev1.Pod) error) error {
	pods, err := c.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace!=" + SchedulerNamespace})
	if err != nil {
		return err
	}
	byOwner := map[string][]corev1.Pod{}
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); owner != nil {
			key := pod.Namespace + "/" + owner.Name
			byOwner[key] = append(byOwner[key], pod)
		}
	}
	for _, owner := range sets.List(sets.KeySet(byOwner)) {
		if err := restart(byOwner[owner]); err != nil {
			return fmt.Errorf("restarting %s: %w", owner, err)
		}
	}
	return nil
}

func (c *Cluster) roll(ctx context.Context, resource, namespace, name string, runs func(context.Context, metav1.ListOptions) error) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`, time.Now().Format(time.RFC3339Nano))
	if _, err := c.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace).
		Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	return Poll(ctx, func(ctx context.Context) error {
		return runs(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace=" + namespace + ",metadata.name=" + name})
	})
}

func (c *Cluster) replace(ctx context.Context, old []corev1.Pod) error {
	namespace, owner := old[0].Namespace, metav1.GetControllerOf(&old[0])
	if owner.Kind != "Job" {
		for _, pod := range old {
			if err := c.Kube.CoreV1().Pods(namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil {
				return err
			}
		}
		return c.awaitSuccessors(ctx, old, len(old))
	}
	// A Job counts a deleted pod as failed, and backs off, unless it is suspended meanwhile.
	for _, want := range []int{0, len(old)} {
		patch := fmt.Appendf(nil, `{"spec":{"suspend":%t}}`, want == 0)
		if _, err := c.Kube.BatchV1().Jobs(namespace).Patch(ctx, owner.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
		if err := c.awaitSuccessors(ctx, old, want); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) awaitSuccessors(ctx context.Context, old []corev1.Pod, want int) error {
	owner := metav1.GetControllerOf(&old[0]).UID
	return Poll(ctx, func(ctx context.Context) error {
		pods, err := c.Kube.CoreV1().Pods(old[0].Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		answered := 0
		for _, pod := range pods.Items {
			switch controller := metav1.GetControllerOf(&pod); {
			case controller == nil || controller.UID != owner:
			case slices.ContainsFunc(old, func(earlier corev1.Pod) bool { return earlier.UID == pod.UID }):
				return fmt.Errorf("pod %s is still there", pod.Name)
			case len(pod.Status.Conditions) > 0:
				answered++
			}
		}
		if answered != want {
			return fmt.Errorf("the scheduler has answered for %d of %d pods", answered, want)
		}
		return nil
	})
}
