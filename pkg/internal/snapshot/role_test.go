package snapshot

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/manifests"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// A kind that a rehearsal may not list would hold every edit, perhaps only on another version of Kubernetes than the tests'.
func TestARehearsalMayListEveryKindThatIsCopied(t *testing.T) {
	text, err := manifests.FS.ReadFile("0000_25_scheduler-operator_03_rehearsal-rbac.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var rules []rbacv1.PolicyRule
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var role rbacv1.ClusterRole
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		rules = append(rules, role.Rules...)
	}
	for _, k := range knownKinds {
		resource := resourceOf(k.groupVersionKind())
		// A rehearsal is given its schedulers, and reads no config.
		if k.kind != names.ConfigKind && !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.APIGroups, resource.Group) && slices.Contains(rule.Resources, resource.Resource) && slices.Contains(rule.Verbs, "list")
		}) {
			t.Errorf("the role does not allow listing %s", resource.GroupResource())
		}
	}
}
