package revisions

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

func configWith(t *testing.T, spec string) *v1alpha1.KubeSchedulerOperatorConfig {
	t.Helper()
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Name = v1alpha1.PrimaryName
	if err := yaml.UnmarshalStrict([]byte(spec), &config.Spec); err != nil {
		t.Fatalf("the test's spec does not parse: %v", err)
	}
	return config
}

func mustCompile(t *testing.T, config *v1alpha1.KubeSchedulerOperatorConfig, env Environment) *Revision {
	t.Helper()
	revision, problems := Compile(config, env)
	if revision == nil {
		t.Fatalf("refused: %v", problems.Errors)
	}
	return revision
}

func clusterAt(apiServer string) Environment { return Offline(version.MustParseSemantic(apiServer)) }

// secrets maps each Secret's name to the content of its one file.
type secrets map[string]string

func (s secrets) get(name string) (map[string][]byte, bool) {
	content, found := s[name]
	return map[string][]byte{"ca.crt": []byte(content)}, found
}

func clusterWith(s secrets) Environment {
	env := clusterAt("v1.34.3")
	env.Secret = s.get
	return env
}

func paths(problems []schedconfig.Problem) []string {
	var list []string
	for _, problem := range problems {
		list = append(list, problem.Path)
	}
	return list
}
