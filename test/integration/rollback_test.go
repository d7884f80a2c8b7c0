package integration_test

import (
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestAutomaticRollback(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	image, extender := newSwitchedImage(c, "example.com/scheduler:switched"), newStallingExtender(t)
	c.create(primary, "")
	c.serving(primary)
	c.stream(defaultScheduler)

	c.step("a good rollout moves the lease once", func(t *testing.T, c *cluster) {
		for _, preset := range []string{"NoScoring", "HighNodeUtilization"} {
			before := *c.primaryLease().LeaseTransitions
			c.edit(primary, "preset: "+preset)
			c.wantOnlyRevision(c.serving(primary).Status.RequestedRevision)
			if moves := *c.primaryLease().LeaseTransitions - before; moves != 1 {
				t.Errorf("the rollout of %s moved the lease %d times", preset, moves)
			}
		}
	})
	good := c.serving(primary).Status.CurrentRevision

	c.step("a revision that crashes once promoted never replaces the leader", func(t *testing.T, c *cluster) {
		before := *c.primaryLease().HolderIdentity
		image.set(crashSchedulers, true)
		c.wantRolledBack(c.editAndGet("imagePullSpec: "+image.name), good, crashWords)
		if after := *c.primaryLease().HolderIdentity; after != before {
			t.Errorf("the lease moved from %s to %s", before, after)
		}
	})

	c.step("a crash loop soon after confirmation", func(_ *testing.T, c *cluster) {
		image.set(crashSchedulers, false)
		asked := c.editAndGet("forceRedeploymentReason: mended")
		c.serving(primary)
		image.startCrashLoop(c)
		c.wantRolledBack(asked, good, crashWords)
	})

	c.step("a leader that is ready and renews its lease, but attempts no pod", func(_ *testing.T, c *cluster) {
		extender.stall()
		// A rehearsal would hang on the stream's pods, and hold the edit before there is anything to roll back.
		asked := c.editAndGet("{imagePullSpec: null, rehearsalPolicy: Skip, " + extender.spec() + "}")
		c.awaitStep(v1alpha1.StepConfirming)
		c.wantRolledBack(asked, good, "attempted no pod")
	})

	c.step("undoing the edit clears the condition and restarts nothing", func(_ *testing.T, c *cluster) {
		before := c.restartCounts(primary)
		c.edit(primary, "{kubeSchedulerConfig: null, rehearsalPolicy: null, forceRedeploymentReason: null}")
		c.serving(primary)
		c.wantNoRestart(before)
	})
}
