package snapshot

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// knownKind is a kind that a rehearsal has a use for.
type knownKind struct {
	group, kind string
	// version is the one that every supported Kubernetes serves, and whose shape the earlier ones have too.
	// It is empty for a kind that is still changing.
	version string
	traits  traits
}

type traits int

const (
	clusterScoped traits = 1 << iota
	// required kinds are those without which every forecast would be wrong.
	required
	// dispensable kinds are those that a rehearsal of a live cluster may be forbidden to list.
	dispensable
)

// knownKinds has the pods early, lest a snapshot have one that is newer than its controller or its claim.
var knownKinds = []knownKind{
	{"", "Node", "v1", clusterScoped | required},
	{"", "Pod", "v1", required},
	{"", "Namespace", "v1", clusterScoped},
	{"", "Service", "v1", required},
	{"", "ReplicationController", "v1", required},
	{"", "PersistentVolumeClaim", "v1", 0},
	{"", "PersistentVolume", "v1", clusterScoped},
	{"apps", "ReplicaSet", "v1", required},
	{"apps", "StatefulSet", "v1", required},
	{"apps", "Deployment", "v1", dispensable},
	{"apps", "DaemonSet", "v1", dispensable},
	{"batch", "Job", "v1", dispensable},
	{"batch", "CronJob", "v1", dispensable},
	{"policy", "PodDisruptionBudget", "v1", 0},
	{"storage.k8s.io", "StorageClass", "v1", clusterScoped},
	{"storage.k8s.io", "CSINode", "v1", clusterScoped},
	{"storage.k8s.io", "CSIDriver", "v1", clusterScoped},
	{"storage.k8s.io", "CSIStorageCapacity", "v1", 0},
	{"storage.k8s.io", "VolumeAttachment", "v1", clusterScoped},
	{"resource.k8s.io", "ResourceClaim", "", 0},
	{"resource.k8s.io", "ResourceClaimTemplate", "", dispensable},
	{"resource.k8s.io", "ResourceSlice", "", clusterScoped},
	{"resource.k8s.io", "DeviceClass", "", clusterScoped},
	{"resource.k8s.io", "DeviceTaintRule", "", clusterScoped},
	{"resource.k8s.io", "PodSchedulingContext", "", 0},
	{"scheduling.k8s.io", "PriorityClass", "v1", clusterScoped | dispensable},
	{"node.k8s.io", "RuntimeClass", "v1", clusterScoped | dispensable},
	{"", "LimitRange", "v1", dispensable},
	{"scheduling.k8s.io", "Workload", "", 0},
	{"scheduling.k8s.io", "PodGroup", "", 0},
	{v1alpha1.GroupName, names.ConfigKind, "", clusterScoped | dispensable},
	{assignmentsv1alpha1.GroupName, "PodAssignmentRule", "", dispensable},
	{assignmentsv1alpha1.GroupName, "ClusterPodAssignmentRule", "", clusterScoped | dispensable},
}

var (
	nodeKind      = schema.GroupVersionKind{Version: "v1", Kind: "Node"}
	podKind       = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}
	namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
)

func (k knownKind) is(trait traits) bool { return k.traits&trait != 0 }

func (k knownKind) groupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: k.group, Version: k.version, Kind: k.kind}
}

func known(kind schema.GroupKind) (knownKind, bool) {
	return findKind(func(k knownKind) bool {
		return k.kind == kind.Kind && (k.group == kind.Group || k.group == "apps" && kind.Group == "extensions")
	})
}

func findKind(matches func(knownKind) bool) (knownKind, bool) {
	if i := slices.IndexFunc(knownKinds, matches); i >= 0 {
		return knownKinds[i], true
	}
	return knownKind{}, false
}

// current returns the type in which an object is held.
func current(kind schema.GroupVersionKind) schema.GroupVersionKind {
	k, found := known(kind.GroupKind())
	if kind.GroupVersion().Empty() {
		k, found = findKind(func(k knownKind) bool { return k.kind == kind.Kind })
	}
	if found && k.version != "" {
		return k.groupVersionKind()
	}
	return kind
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource
}

var builtinKinds = sync.OnceValue(func() map[schema.GroupVersionResource]schema.GroupVersionKind {
	kinds := map[schema.GroupVersionResource]schema.GroupVersionKind{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if object, err := scheme.Scheme.New(kind); err == nil {
			if _, named := object.(metav1.Object); named {
				kinds[resourceOf(kind)] = kind
			}
		}
	}
	return kinds
})

// kindOf is empty for a custom resource that is not ours.
func kindOf(resource schema.GroupVersionResource) schema.GroupVersionKind {
	if k, found := findKind(func(k knownKind) bool {
		return resourceOf(k.groupVersionKind()).GroupResource() == resource.GroupResource()
	}); found {
		return resource.GroupVersion().WithKind(k.kind)
	}
	return builtinKinds()[resource]
}
