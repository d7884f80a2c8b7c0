package preview_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// recommendation is the JSON of recommend, as its manual describes it.
type recommendation struct {
	Changed                      bool
	Today, Baseline, Recommended struct {
		MonthlyCost                          float64
		InUse                                struct{ Median float64 }
		RemovableNodes, OnOneNode, InOneZone []string
		KeptNodes                            []struct{ Name, Reason string }
		UnplacedPods                         int
	}
	Prices struct {
		Assumed       bool
		UnpricedNodes []string
	}
	Secondary  *struct{ Median float64 }
	Candidates []struct{ MonthlyCost float64 }
	Notes      []string
}

func recommend(t testing.TB, snapshot string, args ...string) (report recommendation) {
	t.Helper()
	result := run(t, append([]string{"recommend", "--snapshot", snapshot, "--scheduler-binary", scheduler(t), "--output=json"}, args...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.ExitCode != 0 {
		t.Fatalf("%v; exit code %d, and: %s", err, result.ExitCode, result.Stderr)
	}
	return report
}

// ample is a budget that no test reaches, since a search ends when nothing is left to try.
const ample = "--budget=30m"

// thin has twelve nodes in two zones, each a quarter full. Every second one is dear.
func thin(more ...string) []string {
	var objects, names []string
	for i := range 12 {
		names = append(names, fmt.Sprint("n", i))
		objects = append(objects, node(names[i], fmt.Sprintf("topology.kubernetes.io/zone: z%d, pool: %s", i/6, []string{"cheap", "dear"}[i%2])))
	}
	for i := range 6 {
		objects = append(objects, owned("ReplicaSet", fmt.Sprint("web", i), "", "1", "", names[i], names[i+6])...)
	}
	return append(objects, more...)
}

func thinPrices(t testing.TB) string {
	return "--prices=" + write(t, "prices.csv", "selector,hourly\npool=cheap,0.1\npool=dear,0.3")
}

func TestARecommendationIsValidAndItsNodesCanGoAndThenNothingIsBetter(t *testing.T) {
	t.Parallel()
	snapshot, file := write(t, "cluster.yaml", thin()...), filepath.Join(t.TempDir(), "result.yaml")
	got := recommend(t, snapshot, ample, thinPrices(t), "--write", file)
	// Twelve CPUs of pods need four nodes if some room is to stay, and only cheap ones should be left.
	if best := got.Recommended; !got.Changed || got.Today.MonthlyCost != 1752 || best.MonthlyCost != 292 || best.UnplacedPods+len(best.OnOneNode)+len(best.InOneZone) > 0 {
		t.Fatalf("got %+v", got)
	}
	if text, err := os.ReadFile(file); err != nil || !strings.Contains(string(text), "# Packing must outvote") && !strings.Contains(string(text), "# Pods go to the busiest") {
		t.Errorf("the file lacks its comments: %v\n%s", err, text)
	}
	if result := run(t, "validate", "--strict", file); result.ExitCode != 0 {
		t.Errorf("validate: %s", result.Stderr)
	}
	without := "kubernetes.io/hostname in (" + strings.Join(got.Recommended.RemovableNodes, ",") + ")"
	if report, code := preview(t, snapshot, file, "--without-nodes", without, "--fail-on=redundancy"); code != 0 {
		t.Errorf("a preview without the removable nodes exits %d: %+v", code, report)
	}
	if again := recommend(t, snapshot, ample, thinPrices(t), "--against", file); again.Changed || again.Recommended.MonthlyCost != 292 {
		t.Errorf("on its own result it finds: %+v", again)
	}
}

func TestANodeThatAnAutoscalerMayNotRemoveIsKeptAndNamed(t *testing.T) {
	t.Parallel()
	annotated := func(objects []string, annotation string) []string {
		last := len(objects) - 1
		objects[last] = strings.Replace(objects[last], "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
		return objects
	}
	small := func(name, podSpec, on string) []string { return owned("ReplicaSet", name, "", "10m", podSpec, on) }
	snapshot := write(t, "cluster.yaml", thin(slices.Concat(
		annotated([]string{node("pinned", "pool: unlisted")}, "cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'"),
		annotated(small("careful", "", "n1"), "cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'"),
		annotated(small("training", "", "n3"), "karpenter.sh/do-not-disrupt: 'true'"),
		small("cache", "volumes: [{name: v, emptyDir: {}}]", "n5"),
		small("ledger", "", "n7"), budget("ledger", "ledger", "minAvailable: 1"),
		[]string{"{apiVersion: v1, kind: Pod, metadata: {name: lonely}, spec: {nodeName: n9, containers: [{name: c}]}}"},
		[]string{node("nightly", "pool: dear, batch: 'yes'"),
			"{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {jobTemplate: {spec: {template: {spec: {nodeSelector: {batch: 'yes'}, containers: [{name: c}]}}}}}}"},
	)...)...)
	got := recommend(t, snapshot, ample, thinPrices(t), "--for=eks")
	reasons := map[string]string{}
	for _, kept := range got.Recommended.KeptNodes {
		reasons[kept.Name] = kept.Reason
	}
	for name, want := range map[string]string{
		"pinned": "scale-down-disabled", "n1": "safe-to-evict", "n3": "do-not-disrupt", "n5": "local storage", "n7": "budget ledger", "n9": "no controller", "nightly": "CronJob/nightly",
	} {
		if !strings.Contains(reasons[name], want) || slices.Contains(got.Recommended.RemovableNodes, name) {
			t.Errorf("%s is kept because %q, want %q", name, reasons[name], want)
		}
	}
	if !slices.Equal(got.Prices.UnpricedNodes, []string{"pinned"}) || got.Today.MonthlyCost <= 1752+219 || len(got.Recommended.RemovableNodes) == 0 {
		t.Errorf("the node without a price is not named, or is free, or no node can go: %+v", got)
	}
}

func TestSurvivingAZoneKeepsRoomForIt(t *testing.T) {
	t.Parallel()
	snapshot := write(t, "cluster.yaml", thin()...)
	// Either zone must hold all twelve CPUs.
	if got := recommend(t, snapshot, ample, thinPrices(t), "--for=eks", "--survive=zone").Recommended; len(got.KeptNodes) < 6 || len(got.RemovableNodes) == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestTheCloudsSettingsAreWrittenAsConvertReadsThem(t *testing.T) {
	t.Parallel()
	var singles []string
	for i := range 8 {
		singles = append(append(singles, node(fmt.Sprint("n", i), "")), owned("ReplicaSet", fmt.Sprint("app", i), "", "500m", "", fmt.Sprint("n", i))...)
	}
	snapshot := write(t, "cluster.yaml", singles...)
	for platform, want := range map[string]string{"eks": `{"nodeResourcesFit":{"scoringStrategy":{"type":"MostAllocated"`, "aks": "kind: SchedulerConfiguration"} {
		file := filepath.Join(t.TempDir(), "result.yaml")
		got := recommend(t, snapshot, ample, "--for", platform, "--write", file)
		if text, _ := os.ReadFile(file); !strings.Contains(string(text), want) || !got.Prices.Assumed || (got.Secondary != nil) != (platform == "eks") {
			t.Errorf("%s: got %s and %+v", platform, text, got)
		}
		if result := run(t, "convert", "--strict", file); result.ExitCode != 0 || !strings.Contains(result.Stdout, "MostAllocated") && !strings.Contains(result.Stdout, "HighNodeUtilization") {
			t.Errorf("%s: convert says %s%s", platform, result.Stdout, result.Stderr)
		}
	}
}

func TestRecommendRefusesWhatWouldGiveAFalseSaving(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"the snapshot is incomplete": {"--snapshot", write(t, "cluster.yaml", thin(pod("other-1", "gone", "1", ""))...)},
		"use --scenario repack":      {"--snapshot", write(t, "cluster.yaml", node("a", ""), pod("web-1", "", "1", ""))},
		"must be a number":           {"--snapshot", shop, "--prices", write(t, "prices.csv", "pool=a,cheap")},
		"is no folder":               {"--snapshot", shop, "--write", filepath.Join(t.TempDir(), "absent", "file")},
		"--for must be":              {"--snapshot", shop, "--for=gke"},
	} {
		if result := run(t, append([]string{"recommend", "--scheduler-binary", scheduler(t)}, args...)...); result.ExitCode != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: got exit code %d and %q, want 2 and %q", args, result.ExitCode, result.Stderr, want)
		}
	}
}

func TestAPreviewCanFailOnLostRedundancy(t *testing.T) {
	t.Parallel()
	snapshot := write(t, "cluster.yaml", append(owned("ReplicaSet", "web", "", "100m", "", "a", "b"), zoned("a", "a"), zoned("b", "b"))...)
	for spec, want := range map[string]int{keepTo("a"): 1, "{}": 0} {
		args := []string{"preview", edit(t, spec), "--snapshot", snapshot, "--scheduler-binary", scheduler(t)}
		if result := run(t, args...); result.ExitCode != 0 || strings.Contains(result.Stdout, "lose redundancy") != (want == 1) {
			t.Errorf("%s: got exit code %d and %s%s", spec, result.ExitCode, result.Stdout, result.Stderr)
		}
		if result := run(t, append(args, "--fail-on=redundancy")...); result.ExitCode != want {
			t.Errorf("%s: with --fail-on, got exit code %d, want %d: %s", spec, result.ExitCode, want, result.Stderr)
		}
	}
}

func TestARepackKeepsPlainPodsOffGPUNodes(t *testing.T) {
	t.Parallel()
	var objects []string
	for i := range 6 {
		gpu := strings.Replace(node(fmt.Sprint("gpu", i), "node.kubernetes.io/instance-type: gpu"), "pods: 110", "pods: 110, nvidia.com/gpu: 1", 1)
		objects = append(objects, gpu, node(fmt.Sprint("plain", i), "node.kubernetes.io/instance-type: plain"),
			fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}", i))
	}
	got := recommend(t, write(t, "cluster.yaml", objects...), ample, "--scenario=repack")
	kept := got.Recommended.KeptNodes
	if !got.Changed || got.Recommended.UnplacedPods > 0 || len(kept) != 3 || !strings.HasPrefix(kept[0].Name, "plain") {
		t.Errorf("got %+v", got)
	}
}
