package integration_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// recommendedShop runs the shop under the config that recommend finds for it, and returns that command's output.
func recommendedShop(t *testing.T, format string) (*cluster, string) {
	c := newClusterWithoutOperator(t, sandbox.Options{Shop: true, Controllers: []string{"disruption"}})
	c.StartStockScheduler("--leader-elect=false", "--kube-api-qps=-1")
	c.FillShop()
	c.StopStockScheduler()
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "replicas: 1")
	c.serving(primary)
	c.awaitNoRehearsal()

	// The search ends by itself when nothing is left to try.
	file := filepath.Join(t.TempDir(), "recommended.yaml")
	result := c.RunCLI("recommend", "--budget=20m", "--write", file, "--output", format, "--scheduler-binary", filepath.Join(c.BinDir, "kube-scheduler"))
	if _, err := os.Stat(file); err != nil || result.ExitCode != 0 {
		t.Fatalf("recommend exited with %d: %s%s", result.ExitCode, result.Stderr, result.Stdout)
	}
	c.Apply(file)
	if status := c.RunCLI("status", "--wait"); status.ExitCode != 0 {
		t.Fatalf("the recommended config is not in effect: %s%s", status.Stdout, status.Stderr)
	}
	c.awaitNoRehearsal()
	return c, result.Stdout
}

// awaitShop returns once as many of the shop's pods run as did before, and no other is left.
func (c *cluster) awaitShop(pods int) {
	c.t.Helper()
	c.Eventually("every pod to run", func(context.Context) error {
		now := c.shopPods("")
		if i := slices.IndexFunc(now, func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
		}); i >= 0 {
			return fmt.Errorf("%s is %s", now[i].Name, now[i].Status.Phase)
		}
		return differs(pods, len(now))
	})
}

func TestTheDrainsThatRecommendPrintsCanBeCarriedOut(t *testing.T) {
	t.Parallel()
	c, output := recommendedShop(t, "text")
	printed := regexp.MustCompile(`kubectl (drain .*)`).FindStringSubmatch(strings.ReplaceAll(output, "\\\n", ""))
	if printed == nil {
		t.Fatalf("there is no drain in: %s", output)
	}
	args, pods := strings.Fields(printed[1]), len(c.shopPods(""))
	c.Kubectl(append(args, "--timeout=5m")...)
	c.awaitShop(pods)
	for _, pod := range c.shopPods("") {
		if slices.Contains(args, pod.Spec.NodeName) && pod.OwnerReferences[0].Kind != "DaemonSet" {
			t.Errorf("%s is still on %s", pod.Name, pod.Spec.NodeName)
		}
	}
	if status := c.RunCLI("status").Stdout; len(args) < 13 || !strings.Contains(status, fmt.Sprintf("%d of 32 nodes are in use now", c.nodesUsed())) {
		t.Errorf("few nodes were drained, %v, or the status lacks those in use: %s", args, status)
	}
}
