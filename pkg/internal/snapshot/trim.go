package snapshot

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// trim removes what no scheduler reads.
func trim(object apiObject) {
	trimMetadata(object)
	if template := templateOf(object); template != nil {
		trimMetadata(template)
		trimPodSpec(&template.Spec)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		trimPodSpec(&object.Spec)
		trimPodStatus(&object.Status)
	case *corev1.Node:
		trimNodeStatus(&object.Status)
	case *corev1.Service:
		object.Spec, object.Status = corev1.ServiceSpec{Selector: object.Spec.Selector}, corev1.ServiceStatus{}
	case *corev1.ReplicationController:
		object.Status = corev1.ReplicationControllerStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas}
	case *appsv1.ReplicaSet:
		object.Status = appsv1.ReplicaSetStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas}
	case *appsv1.StatefulSet:
		object.Status = appsv1.StatefulSetStatus{ObservedGeneration: object.Status.ObservedGeneration, Replicas: object.Status.Replicas}
	case *appsv1.Deployment:
		object.Status = appsv1.DeploymentStatus{}
	case *appsv1.DaemonSet:
		object.Status = appsv1.DaemonSetStatus{}
	case *batchv1.Job:
		object.Status = batchv1.JobStatus{}
	case *policyv1.PodDisruptionBudget:
		object.Status.Conditions = nil
	}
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

func trimPodStatus(status *corev1.PodStatus) {
	var conditions []corev1.PodCondition
	for _, condition := range status.Conditions {
		switch {
		case condition.Type == corev1.PodScheduled && condition.Status != corev1.ConditionTrue:
			conditions = append(conditions, condition)
		case condition.Type == corev1.PodReady || condition.Type == corev1.DisruptionTarget:
			conditions = append(conditions, corev1.PodCondition{Type: condition.Type, Status: condition.Status, Reason: condition.Reason})
		}
	}
	*status = corev1.PodStatus{
		Phase: status.Phase, Conditions: conditions, NominatedNodeName: status.NominatedNodeName, StartTime: status.StartTime,
		QOSClass: status.QOSClass, ResourceClaimStatuses: status.ResourceClaimStatuses,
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
