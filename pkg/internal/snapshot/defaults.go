package snapshot

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	volumehelpers "k8s.io/component-helpers/storage/volume"
)

// DefaultPod fills in what the API server would, as far as scheduling reads it. It gives no UID.
func DefaultPod(pod *corev1.Pod) {
	pod.Namespace = cmp.Or(pod.Namespace, metav1.NamespaceDefault)
	pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodPending)
	spec := &pod.Spec
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			FillIn(&container.Resources.Requests, container.Resources.Limits)
			for j := range container.Ports {
				port := &container.Ports[j]
				port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
				if spec.HostNetwork {
					port.HostPort = cmp.Or(port.HostPort, port.ContainerPort)
				}
			}
		}
	}
	if spec.Resources != nil && len(spec.Resources.Limits) > 0 {
		sum := resourcehelpers.AggregateContainerRequests(pod, resourcehelpers.PodResourcesOptions{})
		for name := range sum {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				delete(sum, name)
			}
		}
		FillIn(&spec.Resources.Requests, sum)
		FillIn(&spec.Resources.Requests, spec.Resources.Limits)
	}
	if priority, builtin := systemPriorities[spec.PriorityClassName]; builtin {
		orElse(&spec.Priority, priority)
	}
}

// systemPriorities are the classes that every cluster has.
var systemPriorities = map[string]int32{"system-cluster-critical": 2000000000, "system-node-critical": 2000001000}

// applyDefaults exists because the API server's own defaulting is in k8s.io/kubernetes, which cannot be imported.
func applyDefaults(object apiObject) {
	if template := templateOf(object); template != nil {
		template.Spec.SchedulerName = cmp.Or(template.Spec.SchedulerName, corev1.DefaultSchedulerName)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		DefaultPod(object)
	case *corev1.Node:
		if object.Status.Allocatable == nil {
			object.Status.Allocatable = object.Status.Capacity.DeepCopy()
		}
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&object.ObjectMeta, corev1.LabelMetadataName, object.Name)
	case *corev1.ReplicationController:
		orElse(&object.Spec.Replicas, 1)
		if len(object.Spec.Selector) == 0 && object.Spec.Template != nil {
			object.Spec.Selector = object.Spec.Template.Labels
		}
	case *appsv1.ReplicaSet:
		orElse(&object.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		orElse(&object.Spec.Replicas, 1)
	case *appsv1.Deployment:
		orElse(&object.Spec.Replicas, 1)
	case *batchv1.Job:
		orElse(&object.Spec.Parallelism, 1)
	case *corev1.PersistentVolume:
		orElse(&object.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case *corev1.PersistentVolumeClaim:
		orElse(&object.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		object.Status.Phase = cmp.Or(object.Status.Phase, corev1.ClaimPending)
		// A scheduler goes by the annotation, which a tool that cleans dumps may have removed.
		if object.Status.Phase == corev1.ClaimBound && !metav1.HasAnnotation(object.ObjectMeta, volumehelpers.AnnBindCompleted) {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
		}
	case *storagev1.StorageClass:
		orElse(&object.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	case *storagev1.CSIDriver:
		orElse(&object.Spec.AttachRequired, true)
		orElse(&object.Spec.StorageCapacity, false)
	}
}

func orElse[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// FillIn gives a list the resources that it lacks, each from the first of the others that has it.
func FillIn(list *corev1.ResourceList, others ...corev1.ResourceList) {
	for _, from := range others {
		for name, quantity := range from {
			if _, set := (*list)[name]; set {
				continue
			}
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[name] = quantity.DeepCopy()
		}
	}
}
