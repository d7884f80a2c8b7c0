package cluster

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

func ordinalOf(pod string) int {
	ordinal, _ := strconv.Atoi(pod[strings.LastIndex(pod, "-")+1:]) // Any other name counts as the first.
	return ordinal
}

// nextOrdinal is the lowest that no pod has.
func (w *Workload) nextOrdinal() int {
	if w.Kind != StatefulSet {
		return 0
	}
	taken := map[int]bool{}
	for _, p := range w.Pods {
		taken[p.ordinal] = true
	}
	next := w.firstOrdinal
	for taken[next] {
		next++
	}
	return next
}

// Awaits says whether a StatefulSet would not replace a pod yet, because one before it is not ready.
func (p *Pod) Awaits() bool {
	return p.Workload.ordered && slices.ContainsFunc(p.Workload.Pods, func(other *Pod) bool { return other.ordinal < p.ordinal && !other.Healthy() })
}

// ByOrdinal orders the pods of a StatefulSet.
func ByOrdinal(a, b *Pod) int { return a.ordinal - b.ordinal }

// giveOrdinal names a StatefulSet's pod, and gives it the claims of its ordinal. Those are made if they do not exist, and
// outlive the pod.
func (c *Cluster) giveOrdinal(w *Workload, spec *corev1.Pod, ordinal int) error {
	spec.Name = w.owners[0].Name + "-" + strconv.Itoa(ordinal)
	metav1.SetMetaDataLabel(&spec.ObjectMeta, appsv1.StatefulSetPodNameLabel, spec.Name)
	metav1.SetMetaDataLabel(&spec.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	exists := func(name string) bool {
		return c.store.Get(snapshot.Claims, types.NamespacedName{Namespace: spec.Namespace, Name: name}, &corev1.PersistentVolumeClaim{})
	}
	for _, template := range w.claimTemplates {
		proper := template.Name + "-" + spec.Name
		name := proper
		// A pod of the snapshot shows that its claim exists, even if the snapshot lacks it.
		if !exists(name) && !c.storage.named.Has(types.NamespacedName{Namespace: spec.Namespace, Name: name}) {
			if name = w.claims[proper]; !exists(name) {
				key, err := c.newClaim(spec.Namespace, proper, &template.ObjectMeta, &template.Spec)
				if err != nil {
					return err
				}
				if name = key.Name; w.claims == nil {
					w.claims = map[string]string{}
				}
				w.claims[proper] = name
			}
		}
		spec.Spec.Volumes = append(slices.DeleteFunc(spec.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == template.Name }),
			corev1.Volume{Name: template.Name, VolumeSource: claimSource(name)})
	}
	return nil
}

// claimTemplatesOf rebuilds those of a StatefulSet that the snapshot lacks, from one of its pods.
func (c *Cluster) claimTemplatesOf(pod *corev1.Pod) (templates []corev1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		claim := corev1.PersistentVolumeClaim{}
		if source := volume.PersistentVolumeClaim; source != nil && strings.HasSuffix(source.ClaimName, "-"+pod.Name) &&
			c.store.Get(snapshot.Claims, types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}, &claim) && source.ClaimName == volume.Name+"-"+pod.Name {
			claim.ObjectMeta, claim.Spec.VolumeName = metav1.ObjectMeta{Name: volume.Name}, ""
			templates = append(templates, claim)
		}
	}
	return templates
}
