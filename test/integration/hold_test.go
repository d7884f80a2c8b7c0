package integration_test

import (
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestEditsBesideAPodThatCannotBeReplayed(t *testing.T) {
	t.Parallel()
	const mounts = "secretMounts: [token], "
	c := newClusterWithoutOperator(t, sandbox.Options{})
	startRelease := func(c *cluster, image string) {
		newSwitchedImage(c, image)
		c.StartOperator(sandbox.OperatorOptions{Env: []string{"IMAGE=" + image}})
	}
	setToken := func(c *cluster, token string) {
		c.ApplyYAML("{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: " + sandbox.SchedulerNamespace + "}, stringData: {token: " + token + "}}")
	}
	startRelease(c, "release.example/scheduler:1")
	setToken(c, "first")
	c.create(primary, oneReplica)
	first := c.serving(primary).Status.CurrentRevision
	c.addWorkload("web", "")
	c.addUncoveredWorkload()
	c.Kubectl("label", "node", "worker-2", "first=yes")
	c.Kubectl("label", "node", "worker-3", "second=yes")
	c.stream(defaultScheduler)

	var approved string
	c.step("an edit is held, and tried again", func(_ *testing.T, c *cluster) {
		pods := c.restartCounts(primary)
		c.must(c.replaceSpec(primary, avoiding("first", mounts)))
		c.commandSays("status --wait", 1, sandbox.UncoveredName, "Your edit is held", "approve", "rollback")
		c.wantHeld(sandbox.UncoveredName)
		c.awaitStatus(primary, "a second hold", func(seen *config) error {
			return differs(true, seen.Status.Rollout.Rejection != nil && seen.Status.Rollout.Rejection.Attempts > 1)
		})
		c.commandSays("status", 0, "(held)", heldReason)
		c.wantPrimaryUndisturbed(pods)
	})
	c.step("approve lets it through", func(_ *testing.T, c *cluster) {
		approved = c.approve()
		c.must(differs(approved, c.AwaitConfig(primary).Annotations[approvedRevision]))
		c.commandSays("status", 0, "Confirmed (approved)")
		c.commandSays("approve", 0, "needs no approval")
	})
	c.step("the approval does not cover the next edit", func(_ *testing.T, c *cluster) {
		c.wantStopped(avoiding("second", mounts), heldReason)
		c.commandSays("approve --revision "+approved, 1, "nothing was approved")
	})
	c.step("a revert is not held, even to a revision that was never safe", func(_ *testing.T, c *cluster) {
		c.Kubectl("annotate", "ksoc", primary, approvedRevision+"-")
		c.must(differs(first, c.rollOut("{"+oneReplica+"}")))
		c.must(differs(approved, c.rollOut(avoiding("first", mounts))))
	})
	c.step("bin packing is not held", func(_ *testing.T, c *cluster) {
		c.edit(primary, "preset: HighNodeUtilization")
		c.must(differs("Safe", string(c.awaitConfirmed().Status.Rehearsal.Verdict)))
	})
	follows := func(c *cluster, change func()) {
		before := c.serving(primary).Status.CurrentRevision
		change()
		c.awaitStatus(primary, "another revision to be asked for", func(seen *config) error { return differs(true, seen.Status.RequestedRevision != before) })
		c.awaitConfirmed()
	}
	c.step("a renewed Secret is not held", func(_ *testing.T, c *cluster) {
		follows(c, func() { setToken(c, "second") })
	})
	c.step("a release's image is not held", func(_ *testing.T, c *cluster) {
		const image = "release.example/scheduler:2"
		follows(c, func() {
			c.StopOperator()
			startRelease(c, image)
		})
		c.serving(primary)
		c.wantBoundBy(primary, defaultScheduler)
		c.must(differs(image, c.servingPods(primary)[0].Spec.Containers[0].Image))
	})
	c.step("rollback is not held, though the old spec now gives another revision", func(_ *testing.T, c *cluster) {
		c.commandSays("rollback --to "+first, 0, "has the spec of revision "+first+" again")
		c.commandSays("status --wait", 0, "is in effect")
		c.must(differs(0, len(c.serving(primary).Spec.SecretMounts)))
	})
}
