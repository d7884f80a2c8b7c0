package integration_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestCommandsFollowAndUndoEdits(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	// The commands cannot see this setting.
	const releaseImage = "release.example/scheduler:1"
	image := newSwitchedImage(c, releaseImage)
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
		holdPromotionUntilWatched(c, image)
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

// holdPromotionUntilWatched keeps a rollout from ending before a command that is slow to start has seen its steps.
func holdPromotionUntilWatched(c *cluster, image switchedImage) {
	image.set(holdSchedulers, true)
	ctx, mark := c.t.Context(), c.Mark()
	var running sync.WaitGroup
	running.Go(func() {
		defer image.set(holdSchedulers, false)
		if err := sandbox.Poll(ctx, func(context.Context) error {
			requests, err := c.Cluster.Requests(sandbox.AdminUser, mark)
			return errors.Join(err, differs(true, slices.ContainsFunc(requests, func(r sandbox.Request) bool { return r.Verb == "watch" })))
		}); err != nil {
			c.t.Errorf("waiting for the command's watch: %v", err)
		}
	})
	c.t.Cleanup(running.Wait)
}
