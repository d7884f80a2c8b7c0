package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the API group of this package's kinds.
const GroupName = "visibility.kubescheduler.operator.openshift.io"

var (
	// GroupVersion is the group and version of this package's kinds.
	GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

	schemeBuilder = runtime.NewSchemeBuilder(addKnownTypes, addConversions)

	// Install adds this package's kinds to a scheme.
	Install = schemeBuilder.AddToScheme

	// SchemeGroupVersion is the older name of GroupVersion, which generated code uses.
	SchemeGroupVersion = GroupVersion

	// AddToScheme is the older name of Install, which generated code uses.
	AddToScheme = Install
)

// Resource qualifies a resource name with this package's group.
func Resource(resource string) schema.GroupResource {
	return GroupVersion.WithResource(resource).GroupResource()
}

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ClusterQueue{}, &ClusterQueueList{},
		&LocalQueue{}, &LocalQueueList{},
		&PendingWorkloadsSummary{}, &PendingWorkloadOptions{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
