// Package v1alpha1 holds the API by which nodes are set aside and pods are sent to them. It keeps the fields
// and the node keys of kube-valet's API of the same group, so that its users' objects carry over.
//
// +k8s:deepcopy-gen=package
// +groupName=assignments.kube-valet.io
// +groupGoName=Assignments
// +kubebuilder:validation:Optional
package v1alpha1
