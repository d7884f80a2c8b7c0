package openshift

import (
	configv1 "github.com/openshift/api/config/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// relatedObjects tell must-gather what to collect. A reference without a name stands for all objects of its kind.
func relatedObjects() []configv1.ObjectReference {
	related := []configv1.ObjectReference{
		{Resource: "namespaces", Name: names.OperatorNamespace},
		{Resource: "namespaces", Name: names.Namespace},
		{Resource: "namespaces", Name: names.Lease(v1alpha1.PrimaryName, true).Namespace},
		{Group: rbacv1.GroupName, Resource: "clusterroles", Name: names.OperatorName},
		{Group: rbacv1.GroupName, Resource: "clusterrolebindings", Name: names.OperatorName},
		{Group: admissionregistrationv1.GroupName, Resource: "validatingwebhookconfigurations", Name: names.OperatorName},
		// These exist only at times, and oc fails on a name that it does not find.
		{Group: admissionregistrationv1.GroupName, Resource: "mutatingwebhookconfigurations"},
		{Group: admissionregistrationv1.GroupName, Resource: "validatingadmissionpolicies"},
		{Group: admissionregistrationv1.GroupName, Resource: "validatingadmissionpolicybindings"},
	}
	for _, kind := range []configv1.ObjectReference{
		{Group: v1alpha1.GroupName, Resource: names.ConfigResource},
		{Group: assignmentsv1alpha1.GroupName, Resource: "nodeassignmentgroups"},
		{Group: assignmentsv1alpha1.GroupName, Resource: "podassignmentrules"},
		{Group: assignmentsv1alpha1.GroupName, Resource: "clusterpodassignmentrules"},
	} {
		crd := configv1.ObjectReference{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: kind.Resource + "." + kind.Group}
		related = append(related, kind, crd)
	}
	return related
}
