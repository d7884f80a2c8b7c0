package fidelity_test

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"
)

// runKubelets starts every pod that has a node, notes one that lacks its volumes or devices, and stops those that are deleted.
// Like runStorage, it returns whether there was anything to do.
func (w *world) runKubelets() (busy bool) {
	for _, pod := range w.allPods() {
		if !bound(pod) || slices.Contains(w.lost, pod.Spec.NodeName) {
			continue
		}
		if terminating(pod) && len(pod.Finalizers) == 0 {
			// A budget would take a StatefulSet's next pod for the evicted one, if that went before its controller saw it go.
			if busy = true; !w.awaitedByBudget(pod) {
				w.forceOut(pod)
			}
			continue
		}
		if running(pod) {
			continue
		}
		if busy = true; w.started.Has(pod.UID) {
			continue
		}
		w.started.Insert(pod.UID)
		if lack := w.lackOf(pod); lack != "" {
			w.misplaced = fmt.Sprintf("%s was bound to %s without %s", pod.Name, pod.Spec.NodeName, lack)
		}
		ready := corev1.ConditionTrue
		if w.staysUnready(pod) {
			ready = corev1.ConditionFalse
		}
		w.report(pod, ready)
	}
	return busy
}

func (w *world) report(pod *corev1.Pod, ready corev1.ConditionStatus) {
	patch := fmt.Appendf(nil, `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q}]}}`, ready)
	w.tried(errorOf(w.kube.CoreV1().Pods(pod.Namespace).Patch(w.ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")))
}

// lackOf asks the API server, since the watch of claims may be behind that of pods.
func (w *world) lackOf(pod *corev1.Pod) string {
	for _, name := range claimNames(pod) {
		c, err := w.kube.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(w.ctx, name, metav1.GetOptions{})
		if w.tried(err); err == nil && c.Spec.VolumeName == "" {
			return "its volume"
		}
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		c, err := w.kube.ResourceV1().ResourceClaims(pod.Namespace).Get(w.ctx, *status.ResourceClaimName, metav1.GetOptions{})
		if w.tried(err); err == nil && c.Status.Allocation == nil {
			return "its device"
		}
	}
	return ""
}

func claimNames(pod *corev1.Pod) (names []string) {
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral != nil {
			names = append(names, ephemeral.VolumeClaimName(pod, &v))
		} else if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

func (w *world) claims() []*corev1.PersistentVolumeClaim {
	return all(w.seen.Core().V1().PersistentVolumeClaims().Lister())
}

func (w *world) volumes() []*corev1.PersistentVolume {
	return all(w.seen.Core().V1().PersistentVolumes().Lister())
}

// hasItsClaims says whether the controllers have made all the claims of a pod.
func (w *world) hasItsClaims(pod *corev1.Pod) bool {
	for _, name := range claimNames(pod) {
		if _, err := w.seen.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get(name); err != nil {
			return false
		}
	}
	return len(pod.Status.ResourceClaimStatuses) == len(pod.Spec.ResourceClaims)
}

// hasOrphans says whether a claim is still to follow its pod.
func (w *world) hasOrphans() bool {
	pods := w.allPods()
	orphaned := func(object metav1.Object) bool {
		return object.GetDeletionTimestamp() != nil ||
			metav1.GetControllerOf(object) != nil && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(object, pod) })
	}
	if w.hasDevices {
		for _, c := range all(w.seen.Resource().V1().ResourceClaims().Lister()) {
			if orphaned(c) {
				return true
			}
		}
	}
	return slices.ContainsFunc(w.claims(), func(c *corev1.PersistentVolumeClaim) bool { return orphaned(c) })
}

// runStorage is a CSI driver for zonal disks, and an administrator who makes released local disks available again.
func (w *world) runStorage() bool {
	return w.provision() || w.reclaim() || w.publishCapacity() || w.attach()
}

func (w *world) provision() (busy bool) {
	for _, c := range w.claims() {
		selected, name := c.Annotations[volumehelpers.AnnSelectedNode], "pvc-"+string(c.UID)
		if selected == "" || c.Spec.VolumeName != "" || c.DeletionTimestamp != nil {
			continue
		}
		if busy = true; !w.started.Has(c.UID) {
			w.started.Insert(c.UID)
			v := volume(name, zonalClass, zoneKey, w.Nodes[slices.Index(w.nodes, selected)].Zone)
			v.Spec.ClaimRef, v.Spec.AccessModes = &corev1.ObjectReference{Namespace: c.Namespace, Name: c.Name, UID: c.UID}, c.Spec.AccessModes
			v.Spec.PersistentVolumeReclaimPolicy, v.Annotations = corev1.PersistentVolumeReclaimDelete, map[string]string{volumehelpers.AnnDynamicallyProvisioned: driver}
			w.did(w.kube.CoreV1().PersistentVolumes().Create(w.ctx, v, metav1.CreateOptions{}))
		}
	}
	return busy
}

func (w *world) reclaim() (busy bool) {
	claims := w.claims()
	for _, v := range w.volumes() {
		if v.Spec.ClaimRef == nil || slices.ContainsFunc(claims, func(c *corev1.PersistentVolumeClaim) bool { return c.UID == v.Spec.ClaimRef.UID }) {
			continue
		}
		switch busy = true; {
		case v.Status.Phase != corev1.VolumeReleased || v.DeletionTimestamp != nil:
		case v.Spec.StorageClassName == localClass:
			v = v.DeepCopy()
			v.Spec.ClaimRef = nil
			w.tried(errorOf(w.kube.CoreV1().PersistentVolumes().Update(w.ctx, v, metav1.UpdateOptions{})))
		default:
			w.tried(w.kube.CoreV1().PersistentVolumes().Delete(w.ctx, v.Name, metav1.DeleteOptions{}))
		}
	}
	return busy
}

func (w *world) publishCapacity() (busy bool) {
	for _, capacity := range all(w.seen.Storage().V1().CSIStorageCapacities().Lister()) {
		used := where(w.volumes(), func(v *corev1.PersistentVolume) bool {
			return v.Spec.StorageClassName == zonalClass && v.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0] == capacity.Name
		})
		if free := room(max(0, w.Volumes-len(used))); !free.Equal(*capacity.Capacity) {
			capacity = capacity.DeepCopy()
			capacity.Capacity, busy = free, true
			w.tried(errorOf(w.kube.StorageV1().CSIStorageCapacities(capacity.Namespace).Update(w.ctx, capacity, metav1.UpdateOptions{})))
		}
	}
	return busy
}

func (w *world) attach() (busy bool) {
	missing, attachments := map[string]storagev1.VolumeAttachmentSpec{}, w.kube.StorageV1().VolumeAttachments()
	for _, pod := range where(w.allPods(), bound) {
		for _, c := range w.claims() {
			if c.Spec.VolumeName != "" && *c.Spec.StorageClassName != localClass && slices.Contains(claimNames(pod), c.Name) {
				missing[c.Spec.VolumeName+"-"+pod.Spec.NodeName] = storagev1.VolumeAttachmentSpec{
					Attacher: driver, NodeName: pod.Spec.NodeName, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &c.Spec.VolumeName},
				}
			}
		}
	}
	for _, attachment := range all(w.seen.Storage().V1().VolumeAttachments().Lister()) {
		if _, needed := missing[attachment.Name]; !needed {
			busy = true
			w.tried(attachments.Delete(w.ctx, attachment.Name, metav1.DeleteOptions{}))
		}
		delete(missing, attachment.Name)
	}
	for name, spec := range missing {
		w.tried(errorOf(attachments.Create(w.ctx, &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})))
	}
	return busy || len(missing) > 0
}
