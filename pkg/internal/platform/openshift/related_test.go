package openshift

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/manifests"
)

func TestThePayloadNamesTheSameRelatedObjects(t *testing.T) {
	var shipped configv1.ClusterOperator
	text, err := manifests.FS.ReadFile("0000_25_scheduler-operator_08_clusteroperator.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &shipped)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(relatedObjects(), shipped.Status.RelatedObjects); diff != "" {
		t.Errorf("(-operator +payload):\n%s", diff)
	}
}
