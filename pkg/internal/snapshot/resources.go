package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// The resources that a simulation reads itself.
var (
	Nodes                  = corev1.SchemeGroupVersion.WithResource("nodes")
	Pods                   = corev1.SchemeGroupVersion.WithResource("pods")
	Namespaces             = corev1.SchemeGroupVersion.WithResource("namespaces")
	LimitRanges            = corev1.SchemeGroupVersion.WithResource("limitranges")
	ReplicationControllers = corev1.SchemeGroupVersion.WithResource("replicationcontrollers")
	Claims                 = corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")
	Volumes                = corev1.SchemeGroupVersion.WithResource("persistentvolumes")
	Deployments            = appsv1.SchemeGroupVersion.WithResource("deployments")
	ReplicaSets            = appsv1.SchemeGroupVersion.WithResource("replicasets")
	StatefulSets           = appsv1.SchemeGroupVersion.WithResource("statefulsets")
	DaemonSets             = appsv1.SchemeGroupVersion.WithResource("daemonsets")
	Jobs                   = batchv1.SchemeGroupVersion.WithResource("jobs")
	CronJobs               = batchv1.SchemeGroupVersion.WithResource("cronjobs")
	Budgets                = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	PriorityClasses        = schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")
	RuntimeClasses         = nodev1.SchemeGroupVersion.WithResource("runtimeclasses")
	StorageClasses         = storagev1.SchemeGroupVersion.WithResource("storageclasses")
	StorageCapacities      = storagev1.SchemeGroupVersion.WithResource("csistoragecapacities")
	Drivers                = storagev1.SchemeGroupVersion.WithResource("csidrivers")
	NodeDrivers            = storagev1.SchemeGroupVersion.WithResource("csinodes")
	Attachments            = storagev1.SchemeGroupVersion.WithResource("volumeattachments")
	DeviceClasses          = resourcev1.SchemeGroupVersion.WithResource("deviceclasses")
	DeviceClaims           = resourcev1.SchemeGroupVersion.WithResource("resourceclaims")
	DeviceSlices           = resourcev1.SchemeGroupVersion.WithResource("resourceslices")
	DeviceClaimTemplates   = resourcev1.SchemeGroupVersion.WithResource("resourceclaimtemplates")
	Rules                  = assignmentsv1alpha1.GroupVersion.WithResource("podassignmentrules")
	ClusterRules           = assignmentsv1alpha1.GroupVersion.WithResource("clusterpodassignmentrules")
)

// The annotations of other projects that a simulation reads.
const (
	RevisionAnnotation     = "deployment.kubernetes.io/revision"
	DefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"
)

// ResourceOf returns that of a typed object, if a simulation has a use for its kind.
func ResourceOf(object runtime.Object) (schema.GroupVersionResource, bool) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if _, typed := object.(Message); err != nil || !typed {
		return schema.GroupVersionResource{}, false
	}
	_, found := known(kinds[0].GroupKind())
	return resourceOf(kinds[0]), found
}
