package simulation

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// claims has an entry for each PersistentVolumeClaim.
type claims map[types.NamespacedName]claim

type claim struct {
	bound bool
	// volume has only its name and its node affinity. It is nil if the snapshot lacks it.
	volume *corev1.PersistentVolume
}

func loadClaims(cluster *apiserver.Cluster) (claims, error) {
	volumes, all := map[string]*corev1.PersistentVolume{}, claims{}
	if err := each(cluster.List, corev1.SchemeGroupVersion.WithResource("persistentvolumes"), func(volume *corev1.PersistentVolume, _ snapshot.Object) {
		volumes[volume.Name] = &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: volume.Name}, Spec: corev1.PersistentVolumeSpec{NodeAffinity: volume.Spec.NodeAffinity},
		}
	}); err != nil {
		return nil, err
	}
	err := each(cluster.List, corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), func(c *corev1.PersistentVolumeClaim, _ snapshot.Object) {
		all[types.NamespacedName{Namespace: c.Namespace, Name: c.Name}] = claim{
			bound: c.Spec.VolumeName != "" && metav1.HasAnnotation(c.ObjectMeta, volumehelpers.AnnBindCompleted), volume: volumes[c.Spec.VolumeName],
		}
	})
	return all, err
}

func claimsOf(pod *corev1.Pod) (found []types.NamespacedName) {
	for i, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			found = append(found, types.NamespacedName{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName})
		} else if volume.Ephemeral != nil {
			found = append(found, types.NamespacedName{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i])})
		}
	}
	return found
}

// ofFirstPod returns the volumes that a StatefulSet's first pod would find again. A claim without a volume ties it to no node.
func (c claims) ofFirstPod(set *appsv1.StatefulSet) (volumes []corev1.Volume) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		name := fmt.Sprintf("%s-%s-%d", template.Name, set.Name, ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
		if c[types.NamespacedName{Namespace: set.Namespace, Name: name}].bound {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: source})
		}
	}
	return volumes
}

// obstacleTo says why a pod cannot be rehearsed, or is empty. Binding a volume or allocating a device is the work
// of controllers and drivers that the virtual cluster does not have.
func (c claims) obstacleTo(pod *corev1.Pod) string {
	if len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil {
		return "it has a ResourceClaim, and a rehearsal allocates no devices"
	}
	for _, name := range claimsOf(pod) {
		switch claim, found := c[name]; {
		case !found:
			return fmt.Sprintf("its PersistentVolumeClaim %s was not found", name.Name)
		case !claim.bound:
			return fmt.Sprintf("its PersistentVolumeClaim %s is not bound, and a rehearsal binds no volumes", name.Name)
		case claim.volume == nil:
			return fmt.Sprintf("the volume of its PersistentVolumeClaim %s was not found", name.Name)
		}
	}
	return ""
}
