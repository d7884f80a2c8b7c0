package payload

import (
	"testing"

	"github.com/openshift/library-go/pkg/manifest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestBothInstallsServeEveryKind(t *testing.T) {
	want := map[string]apiextensionsv1.ResourceScope{
		"kubescheduleroperatorconfigs.kubescheduler.operator.openshift.io": apiextensionsv1.ClusterScoped,
		"nodeassignmentgroups.assignments.kube-valet.io":                   apiextensionsv1.ClusterScoped,
		"clusterpodassignmentrules.assignments.kube-valet.io":              apiextensionsv1.ClusterScoped,
		"podassignmentrules.assignments.kube-valet.io":                     apiextensionsv1.NamespaceScoped,
	}
	for install, manifests := range map[string][]manifest.Manifest{
		"the payload":       payload(t),
		"the plain install": plainInstall(t, "--image", "example.com/operator:v1"),
	} {
		got := map[string]apiextensionsv1.ResourceScope{}
		for _, crd := range all[apiextensionsv1.CustomResourceDefinition](t, manifests, "CustomResourceDefinition") {
			got[crd.Name] = crd.Spec.Scope
		}
		equal(t, "the CRDs of "+install, want, got)
	}
}
