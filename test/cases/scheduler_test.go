package cases

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
)

// TestTheRealSchedulerStartsWhatWeAccept runs kube-scheduler up to the point where it has built every
// profile's plugins. It needs no API server for that.
func TestTheRealSchedulerStartsWhatWeAccept(t *testing.T) {
	dir, err := kubebin.Dir()
	if err != nil {
		t.Fatal(err)
	}
	scheduler := filepath.Join(dir, "kube-scheduler")
	banner, err := exec.CommandContext(t.Context(), scheduler, "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	version := strings.TrimPrefix(strings.TrimSpace(string(banner)), "Kubernetes ")

	// Profiles are built one by one, so many files are tried in one start, which takes most of the time.
	batches := map[string]*batch{}
	for name, file := range candidates(t) {
		code, merged, stderr := run(file, "render", "--config-only", "-o", "json", "--kubernetes-version", version, "-")
		switch {
		case code == 0:
			addToBatch(t, batches, name, merged)
		case code != 1 || strings.HasPrefix(name, "example"):
			t.Errorf("%s: exit code %d: %s", name, code, stderr)
		}
	}
	if len(batches) == 0 {
		t.Fatal("nothing was accepted")
	}
	for _, b := range batches {
		t.Run(b.origins[0], func(t *testing.T) {
			t.Parallel()
			b.start(t, scheduler)
		})
	}
}

// candidates returns, by name, the examples, the cases under each preset, and each plugin at each point.
func candidates(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	examples, _ := filepath.Glob("../../examples/*.yaml")
	for _, path := range examples {
		if file := readFile(t, path); strings.Contains(file, "kind: KubeSchedulerOperatorConfig") && !strings.Contains(file, "imagePullSpec") {
			files["example "+filepath.Base(path)] = file
		}
	}

	cases := allCases(t)
	for plugin := range strings.FieldsSeq(`DefaultBinder DefaultPreemption DeferredPodScheduling DynamicResources GangScheduling ImageLocality InterPodAffinity
		NodeAffinity NodeDeclaredFeatures NodeName NodePorts NodeResourcesBalancedAllocation NodeResourcesFit NodeUnschedulable
		NodeVolumeLimits PodGroupPodsCount PodTopologySpread PrioritySort SchedulingGates TaintToleration
		TopologyPlacementGenerator VolumeBinding VolumeRestrictions VolumeZone`) {
		for point := range strings.FieldsSeq(`multiPoint preEnqueue queueSort preFilter filter postFilter preScore score reserve permit
			preBind bind postBind placementGenerate placementScore podGroupPostFilter`) {
			files[plugin+" at "+point] = plugins(point + ": {enabled: [{name: " + plugin + "}]}")
		}
		cases["no "+plugin] = testCase{file: plugins("multiPoint: {disabled: [{name: " + plugin + "}]}")}
	}
	for name, c := range cases {
		if c.verdict == stop {
			continue
		}
		override, err := yaml.YAMLToJSON([]byte(c.file))
		if err != nil {
			t.Fatal(name, err)
		}
		for _, preset := range []string{"LowNodeUtilization", "HighNodeUtilization", "NoScoring"} {
			files[name+" over "+preset] = fmt.Sprintf(`{"apiVersion": "kubescheduler.operator.openshift.io/v1alpha1", "kind": "KubeSchedulerOperatorConfig",
				"metadata": {"name": "cluster"}, "spec": {"preset": %q, "kubeSchedulerConfig": %s}}`, preset, override)
		}
	}
	return files
}

// batch holds the profiles of merged files that agree in all else, and in how they sort the queue.
type batch struct {
	file     map[string]any
	profiles []map[string]any
	origins  []string
}

func addToBatch(t *testing.T, batches map[string]*batch, name, merged string) {
	t.Helper()
	var file map[string]any
	var parts struct{ Profiles []map[string]any }
	for _, into := range []any{&file, &parts} {
		if err := json.Unmarshal([]byte(merged), into); err != nil {
			t.Fatal(name, err)
		}
	}
	delete(file, "profiles")
	key := fmt.Sprint(file)
	if strings.Contains(merged, "queueSort") {
		key = merged
	}
	if batches[key] == nil {
		batches[key] = &batch{file: file}
	}
	b := batches[key]
	for _, profile := range parts.Profiles {
		profile["schedulerName"] = fmt.Sprintf("%s-%d", profile["schedulerName"], len(b.profiles))
		b.profiles, b.origins = append(b.profiles, profile), append(b.origins, name)
	}
}

func (b *batch) start(t *testing.T, scheduler string) {
	t.Helper()
	dir := t.TempDir()
	b.file["profiles"] = b.profiles
	data, err := yaml.Marshal(b.file)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), data, 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), scheduler, "--config", "config.yaml", "--write-config-to", "written.yaml",
		"--master", "https://127.0.0.1:1", "--secure-port", "0")
	command.Dir, command.Env = dir, []string{"HOME=" + dir}
	if output, err := command.CombinedOutput(); err != nil {
		for i, origin := range b.origins {
			t.Logf("profile %d is from %s", i, origin)
		}
		t.Fatalf("%v: %s", err, output[max(len(output)-2000, 0):])
	}
	if built := strings.Count(readFile(t, filepath.Join(dir, "written.yaml")), "schedulerName:"); built != len(b.profiles) {
		t.Errorf("kube-scheduler built %d of %d profiles", built, len(b.profiles))
	}
}
