package operand

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// compile returns the primary with a spec in YAML, and its revision on a cluster that has the given Secrets.
func compile(t *testing.T, spec string, s secrets) (*v1alpha1.KubeSchedulerOperatorConfig, *revisions.Revision) {
	t.Helper()
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Name = v1alpha1.PrimaryName
	if err := yaml.UnmarshalStrict([]byte(spec), &config.Spec); err != nil {
		t.Fatal(err)
	}
	revision, problems := revisions.Compile(config, revisions.Environment{Secret: s.get})
	if revision == nil {
		t.Fatal(problems.Errors)
	}
	return config, revision
}

// secrets maps each Secret's name to the content of its one file.
type secrets map[string]string

func (s secrets) get(name string) (map[string][]byte, bool) {
	content, found := s[name]
	return map[string][]byte{"ca.crt": []byte(content)}, found
}

func TestALonePodHasNoDisruptionBudget(t *testing.T) {
	for spec, want := range map[string]bool{"replicas: 1": false, "replicas: 2": true, "": true} {
		got := slices.ContainsFunc(Render(compile(t, spec, nil)), func(object runtime.Object) bool {
			_, isBudget := object.(*policyv1.PodDisruptionBudget)
			return isBudget
		})
		if got != want {
			t.Errorf("spec %q has a budget: %t, want %t", spec, got, want)
		}
	}
}

const fullSpec = `
preset: HighNodeUtilization
kubeSchedulerConfig: {leaderElection: {retryPeriod: 3s}}
replicas: 3
secretMounts: [tls]
resources: {limits: {memory: 1Gi}}
forceRedeploymentReason: once`

func TestALoadedRevisionMakesTheSameObjects(t *testing.T) {
	cluster := secrets{"tls": "one"}
	config, compiled := compile(t, fullSpec, cluster)
	build := Builder{Config: config}
	loaded, err := revisions.LoadRevision(build.ConfigMap(compiled, nil))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Render(config, compiled), Render(config, loaded)); diff != "" {
		t.Errorf("objects (-compiled +loaded):\n%s", diff)
	}
	spec, err := loaded.Spec()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&config.Spec, spec); diff != "" {
		t.Errorf("spec (-want +got):\n%s", diff)
	}

	snapshot := names.SnapshotName(config.Name, compiled.ID, 0)
	for name, test := range map[string]struct {
		left     secrets
		runnable bool
	}{
		"its copy outlives a changed Secret":     {secrets{snapshot: "one", "tls": "two"}, true},
		"the original replaces a lost copy":      {cluster, true},
		"the original replaces an edited copy":   {secrets{snapshot: "two", "tls": "one"}, true},
		"a changed original replaces nothing":    {secrets{"tls": "two"}, false},
		"with both gone the revision cannot run": {nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			got := loaded.WithSecrets(config.Name, test.left.get)
			if got.Runnable() != test.runnable {
				t.Fatalf("runnable: %t, want %t", got.Runnable(), test.runnable)
			}
			if diff := cmp.Diff(build.Snapshots(compiled), build.Snapshots(got)); test.runnable && diff != "" {
				t.Errorf("copies (-want +got):\n%s", diff)
			}
		})
	}
}
