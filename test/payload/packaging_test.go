package payload

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
)

// objectsIn leaves out the annotation that only Helm reads.
func objectsIn(t *testing.T, text string) map[string]map[string]any {
	t.Helper()
	objects := map[string]map[string]any{}
	for _, m := range parse(t, text) {
		annotations := m.Obj.GetAnnotations()
		if delete(annotations, "helm.sh/resource-policy"); len(annotations) == 0 {
			annotations = nil
		}
		m.Obj.SetAnnotations(annotations)
		objects[m.String()] = m.Obj.Object
	}
	return objects
}

const (
	chartDir   = root + "charts/kube-scheduler-operator"
	chartImage = "image: {repository: example.com/operator, tag: 7}\n"
)

func helmTemplate(t *testing.T, dir, values string, flags ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), kubebin.Tool(t, "helm"), append([]string{"template", "any", dir, "--kube-version=1.34.3", "--values=-"}, flags...)...)
	command.Env, command.Stdin = []string{"HOME=" + t.TempDir()}, strings.NewReader(values)
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestTheChartGivesWhatTheCommandPrints(t *testing.T) {
	for flags, values := range map[string]string{
		"": "",
		"--scheduler-repository example.com/s --image-pull-secret a,b --skip-kube-system --monitoring watch/prom": `schedulerRepository: example.com/s
imagePullSecrets: [a, b]
skipKubeSystem: true
enabled: true
global: {team: a}
monitoring: {enabled: true, serviceAccount: {namespace: watch, name: prom}}`,
	} {
		chart, err := helmTemplate(t, chartDir, chartImage+values)
		if err != nil {
			t.Fatal(err, chart)
		}
		equal(t, "objects with "+flags, objectsIn(t, run(t, strings.Fields("manifests --image example.com/operator:7 "+flags)...)), objectsIn(t, chart))
	}
	for values, want := range map[string]string{"{}": "image.repository is required", chartImage + "monitorng: {}": "monitorng", chartImage + "configs: {Batch: {}}": "Batch"} {
		if output, err := helmTemplate(t, chartDir, values); err == nil || !strings.Contains(output, want) {
			t.Errorf("%q should fail with %q: %.300s", values, want, output)
		}
	}
}

func TestTheChartGivesTheSameObjects(t *testing.T) {
	objects := func(t *testing.T, dir string, flags ...string) map[string]map[string]any {
		output, err := helmTemplate(t, dir, chartImage+"monitoring: {enabled: true}", flags...)
		if err != nil {
			t.Fatal(err, output)
		}
		return objectsIn(t, output)
	}
	t.Run("with Windows line endings", func(t *testing.T) {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(chartDir)))
		files, err := filepath.Glob(filepath.Join(dir, "*", "*"))
		check(t, err)
		for _, file := range files {
			check(t, os.WriteFile(file, []byte(strings.ReplaceAll(read(t, file), "\n", "\r\n")), 0o600))
		}
		equal(t, "objects", objects(t, chartDir), objects(t, dir))
	})
	t.Run("as a template for the operator's own namespace", func(t *testing.T) {
		equal(t, "objects", objects(t, chartDir), objects(t, chartDir, "--namespace=openshift-scheduler-operator"))
	})
}

func TestKustomizeGivesWhatTheCommandPrints(t *testing.T) {
	binaries, err := kubebin.Dir()
	check(t, err)
	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(root+"deploy")))
	check(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(`resources: [deploy/base]
components: [deploy/monitoring]
images: [{name: placeholder.invalid/kube-scheduler-operator, newName: example.com/operator, newTag: v1}]`), 0o600))
	output, err := exec.CommandContext(t.Context(), filepath.Join(binaries, "kubectl"), "--kubeconfig", os.DevNull, "kustomize", dir).CombinedOutput()
	if err != nil {
		t.Fatal(err, string(output))
	}
	equal(t, "objects", objectsIn(t, run(t, "manifests", "--image", "example.com/operator:v1", "--monitoring", "monitoring/prometheus-k8s")), objectsIn(t, string(output)))
}

func TestTheSchemaAcceptsTheExamplesAndFindsMistakes(t *testing.T) {
	var schema spec.Schema
	check(t, json.Unmarshal([]byte(read(t, root+"schema/kubescheduleroperatorconfig.json")), &schema))
	const header = "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: a}\nspec: "
	valid := map[string]bool{
		header + "{presets: NoScoring}":                      false,
		header + "{preset: Packed}":                          false,
		header + "{kubeSchedulerConfig: {parallelism: two}}": false,
		header + "{kubeSchedulerConfig: {profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: Most}}}]}]}}": false,
		header + "{resources: {limits: {cpu: 1, memory: 1Gi}}, kubeSchedulerConfig: {leaderElection: {leaseDuration: 20s}}}":              true,
	}
	examples, err := filepath.Glob(root + "examples/*.yaml")
	check(t, err)
	for _, file := range examples {
		valid[read(t, file)] = true
	}
	for _, text := range slices.Sorted(maps.Keys(valid)) {
		var document any
		check(t, yaml.Unmarshal([]byte(text), &document))
		if err := validate.AgainstSchema(&schema, document, strfmt.Default); (err == nil) != valid[text] {
			t.Errorf("want valid: %t, got %v, for:\n%s", valid[text], err, text)
		}
	}
}
