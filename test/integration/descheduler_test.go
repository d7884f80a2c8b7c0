//go:build bench

package integration_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Ties between nodes can put one run off by a node, so this has a make target of its own.
func TestTheDeschedulerEmptiesTheNodesThatRecommendForecasts(t *testing.T) {
	c, output := recommendedShop(t, "json")
	var report struct {
		Descheduler struct {
			Policy           string
			Runs, EmptyNodes int
		}
	}
	c.must(json.Unmarshal([]byte(output), &report))
	policy, forecast := filepath.Join(t.TempDir(), "policy.yaml"), report.Descheduler.EmptyNodes
	c.must(os.WriteFile(policy, []byte(report.Descheduler.Policy), 0o600))

	pods := len(c.shopPods(""))
	for range report.Descheduler.Runs {
		run := exec.CommandContext(t.Context(), "../../bin/descheduler", "--policy-config-file", policy, "--kubeconfig", c.Kubeconfig,
			"--client-connection-qps=1000", "--client-connection-burst=1000", "--secure-port=0")
		if log, err := run.CombinedOutput(); err != nil {
			t.Fatalf("the descheduler: %v: %s", err, log)
		}
		c.awaitShop(pods)
	}
	nodes, err := c.Kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	c.must(err)
	empty := len(nodes.Items) - c.nodesUsed()
	t.Logf("%d nodes are empty, and the forecast was %d", empty, forecast)
	if off := max(empty-forecast, forecast-empty); 10*off > forecast || forecast < 6 {
		t.Error("the forecast is over 10% off, or saves few")
	}
}
