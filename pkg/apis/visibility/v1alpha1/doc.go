// Package v1alpha1 holds the API that shows which pods wait for each scheduler, and why. Its objects are
// computed on demand, and never stored.
//
// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.openshift.operator.kubescheduler.visibility.v1alpha1
// +groupName=visibility.kubescheduler.operator.openshift.io
// +groupGoName=Visibility
package v1alpha1
