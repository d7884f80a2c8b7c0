// Package v1alpha1 holds the API by which administrators run kube-scheduler through the operator.
//
// +k8s:deepcopy-gen=package
// +groupName=kubescheduler.operator.openshift.io
// +groupGoName=KubeScheduler
// +kubebuilder:validation:Optional
package v1alpha1
