package diff

import (
	"strings"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

func TestDiffNoticesAKeyWithoutShowingIt(t *testing.T) {
	withKey := func(key string) side {
		return side{revision: &revisions.Revision{Config: "extenders:\n- tlsConfig:\n    keyData: " + key + "\n    serverName: extender\n"}}
	}
	for name, test := range map[string]struct {
		before, after string
		changed       bool
	}{
		"the same key":            {"c2VjcmV0MQ==", "c2VjcmV0MQ==", false},
		"another key":             {"c2VjcmV0MQ==", "c2VjcmV0Mg==", true},
		"another key, in a block": {"|\n      c2Vj\n      cmV0MQ==", "|\n      c2Vj\n      cmV0Mg==", true},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := diffSides("cluster", withKey(test.before), withKey(test.after))
			if err != nil {
				t.Fatal(err)
			}
			if strings.Contains(text, "c2Vj") || (text != "") != test.changed || strings.Contains(text, "+    keyData: REDACTED (changed)\n") != test.changed {
				t.Errorf("want a redacted change: %t; got:\n%s", test.changed, text)
			}
		})
	}
}

func TestDiffOfAConfigThatRunsNothing(t *testing.T) {
	var removed, ifAlone, always v1alpha1.KubeSchedulerOperatorConfigSpec
	removed.ManagementState, ifAlone.Takeover = operatorv1alpha1.Removed, v1alpha1.TakeoverIfAlone
	for name, tc := range map[string]struct {
		live, file v1alpha1.KubeSchedulerOperatorConfigSpec
		reason     string
		starts     bool
	}{
		"removed, as applied":       {live: removed, file: removed, reason: v1alpha1.ReasonRemoved},
		"yielding, as applied":      {live: ifAlone, file: ifAlone, reason: v1alpha1.ReasonStandby},
		"removed, and brought back": {live: removed, file: always, reason: v1alpha1.ReasonRemoved, starts: true},
		"yielding, and told to run": {live: ifAlone, file: always, reason: v1alpha1.ReasonStandby, starts: true},
	} {
		t.Run(name, func(t *testing.T) {
			live, file := v1alpha1.KubeSchedulerOperatorConfig{Spec: tc.live}, v1alpha1.KubeSchedulerOperatorConfig{Spec: tc.file}
			live.Name, file.Name = v1alpha1.PrimaryName, v1alpha1.PrimaryName
			live.Status.Conditions = []operatorv1alpha1.OperatorCondition{
				{Type: v1alpha1.ConditionProgressing, Status: operatorv1alpha1.ConditionFalse, Reason: tc.reason},
			}
			cluster := clusterView{configs: []v1alpha1.KubeSchedulerOperatorConfig{live}, env: revisions.Offline(nil)}
			before, after, err := cluster.sides(t.Context(), &file)
			if err != nil {
				t.Fatal(err)
			}
			text, err := diffSides(file.Name, before, after)
			if err != nil {
				t.Fatal(err)
			}
			if (text != "") != tc.starts || strings.Contains(text, "+kind: KubeSchedulerConfiguration") != tc.starts {
				t.Errorf("want a scheduler to start: %t; got:\n%.400s", tc.starts, text)
			}
		})
	}
}

func TestDiffOfStoredRevisionsNoticesASecretsContent(t *testing.T) {
	withContent := func(content string) side {
		config, env := &v1alpha1.KubeSchedulerOperatorConfig{}, revisions.Offline(nil)
		config.Name, config.Spec.SecretMounts = v1alpha1.PrimaryName, []string{"extender"}
		env.Secret = func(string) (map[string][]byte, bool) { return map[string][]byte{"key": []byte(content)}, true }
		revision, err := compile(config, env)
		if err != nil {
			t.Fatal(err)
		}
		return side{revision: revision, stored: true}
	}
	if text, err := diffSides("cluster", withContent("old"), withContent("new")); err != nil || !strings.Contains(text, "+- extender (content changed)\n") {
		t.Errorf("got %v and:\n%s", err, text)
	}
}
