package integration_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestThePreviewOfAManagedClusterComesTrue(t *testing.T) {
	t.Parallel()
	const file, secondary = "examples/assignments/managed-cluster.yaml", "bin-packing"
	c := newClusterWithoutOperator(t, sandbox.Options{Shop: true})
	c.StartStockScheduler("--leader-elect=false", "--kube-api-qps=-1")
	c.FillShop()
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	namespaces := sets.New[string]()
	for _, pod := range c.shopPods("") {
		namespaces.Insert(pod.Namespace)
	}
	c.Kubectl(slices.Concat([]string{"label", "namespace"}, sets.List(namespaces), []string{"kube-valet.io/enabled=true"})...)

	report := c.preview(0, "../../"+file, "--runs=9")
	today, forecast := report.Today.Placement.NodesUsed, report.Candidates[0].Placement.NodesUsed

	c.Apply(file)
	c.serving(secondary)
	result := c.awaitStatus(secondary, "the forecast", func(seen *config) error { return differs("", seen.Status.Rehearsal.ForecastPod) }).Status.Rehearsal
	if result.RehearsedPods == 0 || result.NodesUsed == 0 || int(result.NodesUsed) >= today {
		t.Errorf("%d nodes are in use, and the operator's rehearsal is %+v", today, result)
	}
	c.awaitNoRehearsal()
	c.must(c.RestartWorkloads(t.Context()))

	used := sets.New[string]()
	// The new scheduler's own pods count unless they are on the control plane, whose nodes stay anyway.
	controlPlane := strings.Fields(c.Kubectl("get", "nodes", "--selector=node-role.kubernetes.io/control-plane", "--output=jsonpath={.items[*].metadata.name}"))
	own := slices.DeleteFunc(c.servingPods(secondary), func(pod corev1.Pod) bool { return slices.Contains(controlPlane, pod.Spec.NodeName) })
	for _, pod := range append(c.shopPods(""), own...) {
		if pod.OwnerReferences[0].Kind != "DaemonSet" {
			used.Insert(pod.Spec.NodeName)
		}
	}
	t.Logf("%d nodes were in use, and %d are: %v; the preview said %d %+v, and the operator %d",
		today, used.Len(), sets.List(used), forecast, report.Candidates[0].Ranges.NodesUsed, result.NodesUsed)
	if used.Len() < forecast-2 || used.Len() > forecast+2 || forecast > today-5 {
		t.Error("the preview is more than two nodes off, or saves few")
	}
}
