package fidelity_test

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// restore undoes what a question has changed: first it takes away all that is not as today, and then it fills the gaps.
func (w *world) restore() {
	// A pod that a scheduler has refused would take the room that becomes free.
	for _, a := range w.apps {
		w.setProfile(a.name, restoreProfile)
		for _, pod := range where(w.pods(a), func(pod *corev1.Pod) bool { return unbound(pod) && !gated(pod) }) {
			w.deletePod(pod)
		}
	}
	for _, a := range w.apps {
		switch w.use(a, restoreProfile); {
		case a.stalled:
			w.remove(a)
			w.create(a)
			a.stalled = false
		case a.Kind == cronJob && a.wanted > 0:
			w.remove(a)
			a.wanted = 0
		case a.wanted > int32(a.Replicas):
			w.scale(a, a.Replicas)
		}
		pods, _ := w.settle(a, "the rest", atRest)
		strays, _ := a.compare(pods)
		for _, pod := range strays {
			w.deletePod(pod)
		}
		w.use(a, restoreProfile)
	}
	for _, c := range w.claims() {
		if taken := c.Spec.VolumeName != "" || c.Annotations[volumehelpers.AnnSelectedNode] != ""; taken && !w.boundToday.Has(c.UID) && len(c.OwnerReferences) == 0 {
			w.check(w.kube.CoreV1().PersistentVolumeClaims(c.Namespace).Delete(w.ctx, c.Name, metav1.DeleteOptions{}))
			w.await("the end of claim "+c.Name, func() bool {
				return !slices.ContainsFunc(w.claims(), func(other *corev1.PersistentVolumeClaim) bool { return other.UID == c.UID })
			})
			if i := slices.IndexFunc(w.apps, func(a *app) bool { return a.name == c.Name }); i >= 0 {
				w.addClaim(w.apps[i])
			}
		}
	}
	for _, a := range w.apps {
		w.refill(a)
	}
}

// compare returns the pods that are not where one is today, and the homes that are empty.
func (a *app) compare(pods []*corev1.Pod) (strays []*corev1.Pod, empty []home) {
	empty = slices.Clone(a.homes)
	for _, pod := range where(pods, bound) {
		if i := slices.Index(empty, home{a.slot(pod), pod.Spec.NodeName}); i >= 0 {
			empty = slices.Delete(empty, i, i+1)
		} else {
			strays = append(strays, pod)
		}
	}
	return strays, empty
}

func (w *world) refill(a *app) {
	_, empty := a.compare(w.pods(a))
	if a.Kind == daemonSet && slices.ContainsFunc(empty, func(h home) bool { return w.Nodes[slices.Index(w.nodes, h.node)].Oddity == taintedLater }) {
		w.setLateOddities(false)
		defer w.setLateOddities(true)
	}
	// A controller may take a pod back while it is offered.
	for ; len(empty) > 0; _, empty = a.compare(w.pods(a)) {
		h := empty[0]
		pod := w.replacement(a, h.slot, true)
		w.offer(pod, func(accepted []string) []string {
			return where(accepted, func(node string) bool { return node == h.node })
		})
		if pod = w.current(pod); pod != nil && !bound(pod) {
			w.t.Fatalf("%s cannot go back to %s: %+v\n%s", pod.Name, h.node, pod.Status.Conditions, w.scenario)
		}
	}
	w.settle(a, "the rest", atRest)
}

// replacement returns a pod that waits for its turn. Unless one is sure to come, it may be nil.
func (w *world) replacement(a *app, slot string, sure bool) (found *corev1.Pod) {
	w.settle(a, "a replacement", func(pods []*corev1.Pod, _ bool) bool {
		found = nil
		if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return gated(pod) && a.slot(pod) == slot }); i >= 0 {
			found = pods[i]
		}
		return found != nil || !sure
	})
	return found
}

// sweep deletes objects, and says whether there were any.
func sweep[T metav1.Object, Client interface {
	Delete(context.Context, string, metav1.DeleteOptions) error
}](w *world, objects []T, a *app, client func(namespace string) Client) (found bool) {
	for _, object := range objects {
		if a != nil && object.GetLabels()[appLabel] != a.name {
			continue
		}
		if found = true; object.GetDeletionTimestamp() == nil || ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) > 0 {
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground), GracePeriodSeconds: new(int64(0))}
			w.tried(client(object.GetNamespace()).Delete(w.ctx, object.GetName(), options))
		}
	}
	return found
}

// remove deletes a workload's controllers and pods, or those of all if it is nil. A CronJob loses only its run.
func (w *world) remove(a *app) {
	seen, apps := w.seen.Apps().V1(), w.kube.AppsV1()
	w.await("the end of workloads", func() bool {
		return !sweep(w, all(seen.Deployments().Lister()), a, apps.Deployments) && !sweep(w, all(seen.ReplicaSets().Lister()), a, apps.ReplicaSets) &&
			!sweep(w, all(seen.StatefulSets().Lister()), a, apps.StatefulSets) && !sweep(w, all(seen.DaemonSets().Lister()), a, apps.DaemonSets) &&
			!sweep(w, all(w.seen.Batch().V1().Jobs().Lister()), a, w.kube.BatchV1().Jobs) && !sweep(w, w.allPods(), a, w.kube.CoreV1().Pods)
	})
}

// clear removes the previous world.
func (w *world) clear() {
	core, storage, options, everything := w.kube.CoreV1(), w.kube.StorageV1(), metav1.DeleteOptions{}, metav1.ListOptions{}
	for _, pod := range where(w.allPods(), func(pod *corev1.Pod) bool { return len(pod.Finalizers) > 0 }) {
		w.dropFinalizers(pod)
	}
	w.hearFrom(nil)
	w.remove(nil)
	w.removeRules()
	w.await("the end of budgets", func() bool { return !sweep(w, w.budgets(), nil, w.kube.PolicyV1().PodDisruptionBudgets) })
	w.await("the end of claims", func() bool { return !sweep(w, w.claims(), nil, core.PersistentVolumeClaims) && !w.hasOrphans() })
	for _, namespace := range []string{plainNamespace, limitedNamespace} {
		w.check(w.kube.BatchV1().CronJobs(namespace).DeleteCollection(w.ctx, options, everything))
	}
	w.check(storage.CSIStorageCapacities(plainNamespace).DeleteCollection(w.ctx, options, everything))
	w.check(storage.CSINodes().DeleteCollection(w.ctx, options, everything))
	w.check(core.PersistentVolumes().DeleteCollection(w.ctx, options, everything))
	w.check(core.Nodes().DeleteCollection(w.ctx, options, everything))
	if w.hasDevices {
		w.check(w.kube.ResourceV1().ResourceSlices().DeleteCollection(w.ctx, options, everything))
	}
	w.await("the end of volumes", func() bool { return !w.attach() && len(w.volumes()) == 0 })
	w.forget()
}
