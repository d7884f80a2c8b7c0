package integration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// commandSays runs a command line, checks its exit code and that it prints the parts in order, and returns its output.
func (c *cluster) commandSays(line string, code int, parts ...string) string {
	c.t.Helper()
	result := c.RunCLI(strings.Fields(line)...)
	output := result.Stdout + result.Stderr
	c.t.Logf("$ %s\n%s", line, output)
	if result.ExitCode != code {
		c.t.Fatalf("%s exited with %d, want %d", line, result.ExitCode, code)
	}
	rest := output
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			c.t.Fatalf("%s did not print %q where expected", line, part)
		}
	}
	return output
}

// commandFile writes a config to a file, and returns its path.
func (c *cluster) commandFile(name, spec string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "config.yaml")
	c.must(os.WriteFile(path, []byte(configYAML(name, spec)), 0o600))
	return path
}

func TestCommandsFollowAndUndoEdits(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	// The commands cannot see this setting.
	const releaseImage = "release.example/scheduler:1"
	c.MapScript(releaseImage, `exec "$KUBE_SCHEDULER" "$@"`)
	c.StartOperator(sandbox.OperatorOptions{Env: []string{"IMAGE=" + releaseImage}})
	c.StartStockScheduler()
	c.offer(defaultScheduler)
	c.stream(defaultScheduler)
	applied := c.commandFile(primary, "{replicas: 1}")
	var first, second *config

	c.step("status says that an edit has no effect on standby", func(_ *testing.T, c *cluster) {
		c.commandSays("status", 1, `no config "cluster", nor any other`)
		c.commandSays("diff "+applied, 1, "nothing runs", "+kind: KubeSchedulerConfiguration")
		c.Apply(applied)
		c.commandSays("status --wait", 0, "no effect yet", "stop that one")
		c.commandSays("status", 0, "Profiles:", defaultScheduler, "LeaseHeldByOtherScheduler", "Standby", "no effect yet")
		c.commandSays("status clutser", 1, "did you mean cluster?")
		c.commandSays("rollback", 1, "no good revision before")
		c.StopStockScheduler()
		first = c.serving(primary)
	})

	c.step("diff shows only what a file changes", func(t *testing.T, c *cluster) {
		if output := c.commandSays("diff "+applied, 0); output != "" {
			t.Errorf("the applied file differs:\n%s", output)
		}
		c.commandSays("diff "+c.commandFile(primary, "{preset: HighNodeUtilization, imagePullSpec: own.example/scheduler:2}"), 1,
			"--- cluster/configuration", "MostAllocated", "-  image: "+releaseImage, "+  image: own.example/scheduler:2", "-replicas: 1", "+replicas: 2")
		c.commandSays("diff "+c.commandFile(primary, "{preset: NoScorin}"), 2, "did you mean NoScoring?")
	})

	c.step("wait follows a good edit", func(t *testing.T, c *cluster) {
		c.edit(primary, "preset: HighNodeUtilization")
		c.commandSays("status --wait", 0, "Promoting revision", "is in effect")
		second = &config{}
		c.must(json.Unmarshal([]byte(c.RunCLI("status", "--wait", "-o", "json").Stdout), second))
		if got := second.Status; got.CurrentRevision == first.Status.CurrentRevision || got.CurrentRevision != got.RequestedRevision {
			t.Errorf("the wait ended with revision %s serving and %s asked for", got.CurrentRevision, got.RequestedRevision)
		}
	})

	c.step("wait fails on a bad edit, and rollback undoes it", func(t *testing.T, c *cluster) {
		c.edit(primary, "kubeSchedulerConfig: {percentageOfNodeToScore: 30}")
		c.commandSays("status --wait", 1, "did you mean percentageOfNodesToScore?", "keeps serving", "rollback")
		c.commandSays("rollback --dry-run", 0, second.Status.CurrentRevision, "spec:\n  preset: HighNodeUtilization\n  replicas: 1\n")
		c.commandSays("status", 0, "an invalid spec", second.Status.CurrentRevision)
		c.commandSays("rollback", 0, second.Status.CurrentRevision, "do not move")
		if diff := cmp.Diff(second.Spec, c.serving(primary).Spec); diff != "" {
			t.Errorf("the spec after rollback (-want +got):\n%s", diff)
		}
		c.edit(primary, fmt.Sprintf("kubeSchedulerConfig: {extenders: [{urlPrefix: 'http://%s:1', filterVerb: filter}]}", c.Address))
		c.commandSays("status --wait", 1, "was rejected", "connection refused", "retries by itself")
	})

	c.step("a good revision outlives ten rejected edits", func(t *testing.T, c *cluster) {
		for n := range 10 {
			c.edit(primary, fmt.Sprintf("{kubeSchedulerConfig: null, imagePullSpec: 'missing.example/scheduler:%d'}", n))
			c.settled(primary, "Degraded=True/CanaryFailed")
		}
		c.commandSays("rollback --to nonesuch", 1, second.Status.CurrentRevision, first.Status.CurrentRevision)
		c.commandSays("rollback --to "+first.Status.CurrentRevision, 0)
		c.commandSays("status --wait", 0, first.Status.CurrentRevision+" is in effect")
		if diff := cmp.Diff(first.Spec, c.serving(primary).Spec); diff != "" {
			t.Errorf("the spec after rollback (-want +got):\n%s", diff)
		}
		c.wantBoundBy(primary, defaultScheduler)
		c.commandSays("rollback --to "+first.Status.CurrentRevision, 0, "already has")
		c.commandSays("rollback --dry-run", 0, second.Status.CurrentRevision)
	})
}

func TestCommandsRescueTheOnlyScheduler(t *testing.T) {
	t.Parallel()
	c := &cluster{Fixture: sandbox.New(t, sandbox.Options{Nodes: sandbox.Workers(3)}), t: t}
	c.commandSays("status", 1, "install the operator first")
	c.commandSays(fmt.Sprintf("status --server https://%s:1", c.Address), 1, "cannot reach the cluster")
	c.Install()
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "replicas: 1")
	c.commandSays("status --wait", 0, "is in effect")
	c.stream(defaultScheduler)
	deleteSchedulers := func(c *cluster) {
		c.Kubectl("delete", "pods", "--namespace", sandbox.SchedulerNamespace, "--selector", roleLabel+"=scheduler")
	}

	c.step("the scheduler comes back after all its pods are deleted", func(_ *testing.T, c *cluster) {
		c.commandSays("rescue", 0, "nothing to rescue")
		deleteSchedulers(c)
		c.wantBoundBy(primary, defaultScheduler)
	})

	c.step("wait ends on an object that is in the way", func(_ *testing.T, c *cluster) {
		c.Kubectl("create", "serviceaccount", "scheduler-batch", "--namespace", sandbox.SchedulerNamespace)
		c.create("batch", "replicas: 1")
		c.commandSays("status batch --wait", 1, "scheduler-batch already exists", "delete it")
	})

	c.step("rescue brings it back with the operator stopped", func(_ *testing.T, c *cluster) {
		c.StopOperator()
		deleteSchedulers(c)
		c.Eventually("a scheduler pod waits", func(context.Context) error {
			if pods := c.servingPods(primary); len(pods) != 1 || pods[0].Spec.NodeName != "" {
				return fmt.Errorf("there are %d pods, or one is bound", len(pods))
			}
			return nil
		})
		c.addPod(operatorPod())

		c.Kubectl("cordon", "--selector", corev1.LabelOSStable)
		c.commandSays("rescue", 1, "no ready node", "run rescue again")
		c.Kubectl("uncordon", "--selector", corev1.LabelOSStable)
		c.commandSays("rescue", 0, "Bound pod "+sandbox.OperatorNamespace+"/operator", "Bound pod "+sandbox.SchedulerNamespace+"/scheduler-cluster-")
		c.wantBoundBy(primary, defaultScheduler)
	})

	c.step("wait does not trust the status of an earlier edit", func(_ *testing.T, c *cluster) {
		c.edit(primary, "preset: NoScoring")
		c.commandSays("status --wait --timeout 2s", 1, "has not ended after 2s", "check that the operator runs")
		c.commandSays("status", 0, "has not taken up")
	})
}
