package preview_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/version"
)

const gke = "gke.io/optimize-utilization-scheduler"

func TestPodsThatGKEHasRenamedAreTheDefaultSchedulers(t *testing.T) {
	nodes := []string{node("a", "pool: a"), node("b", "pool: b")}
	renamed := []string{pod("web-0", "a", "1", "schedulerName: "+gke), pod("api-0", "b", "1500m", "schedulerName: "+gke)}
	nowhere := pluginEdit(t, addedAffinity("{key: pool, operator: In, values: [typo]}"))
	report, _ := preview(t, write(t, "cluster.yaml", slices.Concat(nodes, renamed)...), nowhere)
	if diff := cmp.Diff([]string{"Harmful", "default/ReplicaSet/api Unschedulable", "default/ReplicaSet/web Unschedulable"}, report.Candidates[0].Summary()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := report.Baseline; got.File != "assumed GKE packing" || got.Placement.NodesUsed != 1 {
		t.Errorf("the baseline is %s, and uses %d nodes; want packing, on 1", got.File, got.Placement.NodesUsed)
	}

	stray := []string{pod("web-0", "a", "1", ""), pod("api-0", "", "1", "schedulerName: "+gke), pod("api-1", "", "1", "schedulerName: "+gke)}
	if report, _ = preview(t, write(t, "cluster.yaml", slices.Concat(nodes, stray)...), nowhere, "--no-forecast"); report.Baseline.File != "the default preset" {
		t.Errorf("pods that merely name GKE's scheduler have made the baseline %s", report.Baseline.File)
	}
}

func TestAGangIsNamedAsNotCovered(t *testing.T) {
	banner, err := exec.CommandContext(t.Context(), scheduler(t), "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	release := strings.TrimPrefix(strings.TrimSpace(string(banner)), "Kubernetes ")
	gates := map[uint]string{36: "GenericWorkload: true, GangScheduling: true", 37: "GenericWorkload: true"}[version.MustParseGeneric(release).Minor()]
	const member = "schedulingGroup: {podGroupName: train}"
	cluster := write(t, "cluster.yaml", node("a", "pool: a"), node("b", "pool: b"), pod("web-0", "a", "1", ""), pod("train-0", "b", "1", member), pod("train-1", "", "1", member))
	gated := edit(t, "{featureGates: {"+gates+"}, kubeSchedulerConfig: {profiles: [{pluginConfig: ["+unusedResourceIgnored+"]}]}}")
	report, _ := preview(t, cluster, gated, "--kubernetes-version", release)
	if diff := cmp.Diff([]string{"Inconclusive", "default/ReplicaSet/train not covered"}, report.Candidates[0].Summary()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", report.Candidates[0].Error, diff)
	}
}
