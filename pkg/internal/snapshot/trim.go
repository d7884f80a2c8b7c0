package snapshot

import (
	"bytes"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// trim removes what no scheduler reads.
func trim(object apiObject) {
	if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName != "" && slices.ContainsFunc(pod.ManagedFields, setsNodeName) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.BoundByCreatorAnnotation, "true")
	}
	if pod, ok := object.(*corev1.Pod); ok && hasLocalStorage(pod) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, localStorage, "true")
	}
	trimMetadata(object)
	if template := templateOf(object); template != nil {
		trimMetadata(template)
		trimPodSpec(&template.Spec)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		trimPodSpec(&object.Spec)
		trimPodStatus(object)
	case *corev1.Node:
		trimNodeStatus(&object.Status)
	case *corev1.Service:
		object.Spec, object.Status = corev1.ServiceSpec{Selector: object.Spec.Selector}, corev1.ServiceStatus{}
	case *corev1.ReplicationController:
		object.Status = corev1.ReplicationControllerStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas}
	case *appsv1.ReplicaSet:
		object.Status = appsv1.ReplicaSetStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas}
	case *appsv1.StatefulSet:
		object.Status = appsv1.StatefulSetStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas, UpdateRevision: object.Status.UpdateRevision}
	case *appsv1.Deployment:
		object.Status = appsv1.DeploymentStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas}
	case *appsv1.DaemonSet:
		object.Status = appsv1.DaemonSetStatus{CurrentNumberScheduled: object.Status.CurrentNumberScheduled}
	case *batchv1.Job:
		object.Status = batchv1.JobStatus{Active: object.Status.Active, Succeeded: object.Status.Succeeded, Conditions: object.Status.Conditions}
		for i, condition := range object.Status.Conditions {
			object.Status.Conditions[i] = batchv1.JobCondition{Type: condition.Type, Status: condition.Status}
		}
	case *batchv1.CronJob:
		object.Status = batchv1.CronJobStatus{}
	case *policyv1.PodDisruptionBudget:
		for i, condition := range object.Status.Conditions {
			object.Status.Conditions[i] = metav1.Condition{Type: condition.Type, Status: condition.Status, Reason: condition.Reason}
		}
	}
}

// setsNodeName says whether a manager has written a pod's nodeName. A scheduler's binding leaves no such entry.
func setsNodeName(entry metav1.ManagedFieldsEntry) bool {
	var fields struct {
		Spec struct {
			NodeName *struct{} `json:"f:nodeName"`
		} `json:"f:spec"`
	}
	return entry.Subresource == "" && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte("f:nodeName")) &&
		json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields.Spec.NodeName != nil
}

// resizing returns the statuses of the containers that do not have what their specs request. A scheduler counts the larger.
func resizing(containers []corev1.Container, statuses []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, status := range statuses {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		differs := func(has corev1.ResourceList) bool {
			return slices.ContainsFunc([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, func(name corev1.ResourceName) bool {
				amount, reported := has[name]
				return reported && amount.Cmp(containers[i].Resources.Requests[name]) != 0
			})
		}
		if i >= 0 && status.Resources != nil && (differs(status.Resources.Requests) || differs(status.AllocatedResources)) {
			kept = append(kept, corev1.ContainerStatus{Name: status.Name, Resources: status.Resources, AllocatedResources: status.AllocatedResources})
		}
	}
	return kept
}

// templateOf is nil for an object that makes no pods.
func templateOf(object apiObject) *corev1.PodTemplateSpec {
	switch object := object.(type) {
	case *corev1.ReplicationController:
		return object.Spec.Template
	case *appsv1.ReplicaSet:
		return &object.Spec.Template
	case *appsv1.StatefulSet:
		return &object.Spec.Template
	case *appsv1.Deployment:
		return &object.Spec.Template
	case *appsv1.DaemonSet:
		return &object.Spec.Template
	case *batchv1.Job:
		return &object.Spec.Template
	case *batchv1.CronJob:
		return &object.Spec.JobTemplate.Spec.Template
	}
	return nil
}

// podSpecOf is nil for an object that is no pod and makes none.
func podSpecOf(object apiObject) *corev1.PodSpec {
	if pod, ok := object.(*corev1.Pod); ok {
		return &pod.Spec
	}
	if template := templateOf(object); template != nil {
		return &template.Spec
	}
	return nil
}

func trimMetadata(object metav1.Object) {
	object.SetManagedFields(nil)
	object.SetSelfLink("")
	if annotations := object.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		object.SetAnnotations(annotations)
	}
}

func trimPodSpec(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			*c = corev1.Container{
				Name: c.Name, Image: c.Image, Ports: c.Ports, Resources: c.Resources,
				// The first marks a sidecar. From the second a scheduler infers which features a node must declare.
				RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules,
			}
		}
	}
	guard.LowerResources(spec)
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool { return !affectsPlacement(&volume.VolumeSource) })
	for _, volume := range spec.Volumes {
		if volume.CSI != nil {
			*volume.CSI = corev1.CSIVolumeSource{Driver: volume.CSI.Driver}
		}
	}
	spec.EphemeralContainers, spec.ImagePullSecrets, spec.SecurityContext, spec.ReadinessGates = nil, nil, nil, nil
	spec.DNSConfig, spec.HostAliases, spec.EnableServiceLinks, spec.AutomountServiceAccountToken = nil, nil, nil, nil
	spec.DNSPolicy, spec.DeprecatedServiceAccount, spec.Hostname, spec.Subdomain = "", "", "", ""
}

// affectsPlacement is true of claims, of images, and of the disks that count against a node's limit or exclude each other.
func affectsPlacement(v *corev1.VolumeSource) bool {
	return v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.CSI != nil || v.Image != nil ||
		v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.AzureFile != nil ||
		v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil || v.RBD != nil || v.ISCSI != nil
}

func trimPodStatus(pod *corev1.Pod) {
	status := &pod.Status
	var conditions []corev1.PodCondition
	for _, condition := range status.Conditions {
		switch {
		case condition.Type == corev1.PodScheduled && condition.Status != corev1.ConditionTrue:
			conditions = append(conditions, condition)
		case condition.Type == corev1.PodReady || condition.Type == corev1.DisruptionTarget || condition.Type == corev1.PodResizePending:
			conditions = append(conditions, corev1.PodCondition{Type: condition.Type, Status: condition.Status, Reason: condition.Reason})
		}
	}
	*status = corev1.PodStatus{
		Phase: status.Phase, Conditions: conditions, NominatedNodeName: status.NominatedNodeName, StartTime: status.StartTime,
		ContainerStatuses: resizing(pod.Spec.Containers, status.ContainerStatuses), InitContainerStatuses: resizing(pod.Spec.InitContainers, status.InitContainerStatuses),
		Resize: status.Resize, QOSClass: status.QOSClass, ResourceClaimStatuses: status.ResourceClaimStatuses,
		ExtendedResourceClaimStatus:          status.ExtendedResourceClaimStatus,
		NodeAllocatableResourceClaimStatuses: status.NodeAllocatableResourceClaimStatuses,
	}
}

func trimNodeStatus(status *corev1.NodeStatus) {
	for i, condition := range status.Conditions {
		status.Conditions[i] = corev1.NodeCondition{Type: condition.Type, Status: condition.Status}
	}
	info := status.NodeInfo
	*status = corev1.NodeStatus{
		Capacity: status.Capacity, Allocatable: status.Allocatable, Conditions: status.Conditions, Addresses: status.Addresses,
		Images: status.Images, DeclaredFeatures: status.DeclaredFeatures,
		NodeInfo: corev1.NodeSystemInfo{KubeletVersion: info.KubeletVersion, OperatingSystem: info.OperatingSystem, Architecture: info.Architecture},
	}
}
