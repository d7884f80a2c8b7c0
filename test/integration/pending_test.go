package integration_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestPendingPodsOfARemovedProfile(t *testing.T) {
	t.Parallel()
	const warning = "profile gpu is removed, but pending pods still name it"
	c := newClusterWithoutOperator(t, sandbox.Options{})
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.create("batch", "{replicas: 1, kubeSchedulerConfig: {profiles: [{schedulerName: batch}, {schedulerName: gpu}, {schedulerName: idle}]}}")
	for name, scheduler := range map[string]string{"large": "batch", "stranded": "gpu"} {
		pod := sandbox.Pod(name, "1000", "1Mi")
		pod.Spec.SchedulerName = scheduler
		c.addPod(pod)
	}
	c.serving("batch")
	c.awaitWebhook()

	c.step("the command names the edit that enables the API", func(_ *testing.T, c *cluster) {
		c.awaitPending("pending", 1, `kubectl patch ksoc batch --type=merge -p '{"spec":{"pendingWorkloadsAPI":"Enabled"}}'`)
	})
	c.step("saving the edit warns, and so does the status", func(t *testing.T, c *cluster) {
		result, err := c.RunKubectl(t.Context(), "",
			"patch", "ksoc", "batch", "--type=merge", "-p", `{"spec":{"kubeSchedulerConfig":{"profiles":[{"schedulerName":"batch"}]}}}`)
		c.must(err)
		if result.ExitCode != 0 || !strings.Contains(result.Stderr, warning) || strings.Contains(result.Stderr, "idle") {
			t.Errorf("got %+v, want the edit saved with a warning for gpu alone", result)
		}
		if got := c.serving("batch").Status.Warnings; len(got) != 1 || !strings.Contains(got[0], warning) {
			t.Errorf("got the warnings %q, want one for gpu", got)
		}
	})
	c.step("the warning outlasts a restart", func(t *testing.T, c *cluster) {
		c.StopOperator()
		c.edit("batch", "{pendingWorkloadsAPI: Enabled}")
		c.StartOperator(sandbox.OperatorOptions{Serve: true})
		if got := c.serving("batch").Status.Warnings; len(got) != 1 || !strings.Contains(got[0], warning) {
			t.Errorf("got the warnings %q, want one for gpu", got)
		}
	})
	c.step("the command needs only view in one namespace", func(_ *testing.T, c *cluster) {
		c.Kubectl("create", "rolebinding", "viewer", "--namespace=default", "--clusterrole=view", "--user=viewer")
		kubeconfig, err := c.UserKubeconfig("viewer")
		c.must(err)
		asViewer := func(args string, exitCode int, want string) {
			c.awaitPending("pending "+args, exitCode, want, "--kubeconfig", kubeconfig)
		}
		asViewer("--why", 0, "2 pods: Insufficient cpu\n")
		asViewer("--why --scheduler gpu", 0, "1 pod: Insufficient cpu\n")
		asViewer("large -o json", 0, `"total": 1,`)
		asViewer("-n default -o yaml", 0, "localQueueName: gpu")
		asViewer("gone", 1, `no pod named "gone" is pending in namespace default`)
		asViewer("-n kube-system", 1, "forbidden")
		asViewer("-A", 1, "is enough for -n NAMESPACE")
		c.awaitPending("pending -A", 0, "default    stranded  gpu")
		c.awaitPending("pending -n kube-system", 0, "No pod is pending in namespace kube-system.")
	})
	c.step("the warning goes with the pods", func(_ *testing.T, c *cluster) {
		c.Kubectl("delete", "pod", "stranded")
		c.Eventually("the warning to go", func(ctx context.Context) error {
			config, err := c.configs().Get(ctx, "batch", metav1.GetOptions{})
			if err == nil && len(config.Status.Warnings)+len(config.Status.Rollout.DroppedProfiles) > 0 {
				return fmt.Errorf("it has the warnings %q, and still asks about %q", config.Status.Warnings, config.Status.Rollout.DroppedProfiles)
			}
			return err
		})
	})
}

// awaitPending repeats a command line until it ends as wanted, since the API and its roles take effect with a delay.
func (c *cluster) awaitPending(line string, exitCode int, want string, flags ...string) {
	c.t.Helper()
	c.Eventually(line, func(ctx context.Context) error {
		result, err := c.Cluster.RunCLI(ctx, append(strings.Fields(line), flags...)...)
		if err == nil && (result.ExitCode != exitCode || !strings.Contains(result.Stdout+result.Stderr, want)) {
			return fmt.Errorf("got %+v, want exit code %d and %q", result, exitCode, want)
		}
		return err
	})
}
