package integration_test

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestOneSchedulerForEachProfile(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	servers := watchProfileServers(c, uninterrupted)
	c.StartStockScheduler("--leader-elect=false")
	c.wantBoundByStock()
	c.stream(defaultScheduler)
	leaseless := []string{"Progressing=False/Standby", "Active=False/OtherSchedulerWithoutLease", "Available=False", "Degraded=False"}

	c.step("the primary stays off beside a scheduler without a lease", func(_ *testing.T, c *cluster) {
		c.create(primary, "replicas: 1")
		c.wantMessage(c.AwaitConfig(primary, leaseless...), "Active", "takes no lease", "Stop that scheduler")
	})
	firstSeen := c.AwaitConfig(primary).Status.Rollout.OtherSchedulerSeenAt

	var owner, rival string
	c.step("of two configs that ask for a profile at the same moment, one gets it", func(_ *testing.T, c *cluster) {
		// An operator that starts finds both at once.
		c.KillOperator()
		c.create("left", specWithProfiles("shared", "left"))
		c.create("right", specWithProfiles("shared", "right"))
		c.StartOperator(sandbox.OperatorOptions{})
		owner, rival = "left", "right"
		if c.settled(owner).Status.CurrentRevision == "" {
			owner, rival = rival, owner
		}
		c.serving(owner)
		c.wantMessage(c.settled(rival, "Degraded=True/ProfileConflict", "Available=False"), "Degraded", "Config "+owner, "shared")
		c.wantBoundBy(owner, "shared")
	})

	c.step("a profile moves only when the last pod that provided it is gone", func(_ *testing.T, c *cluster) {
		c.stream("shared")
		// A frozen pod stays for all its grace period, and could bind again at any moment.
		old := c.servingPods(owner)[0]
		c.Signal(old.Namespace, old.Name, syscall.SIGSTOP)
		c.edit(owner, specWithProfiles(owner))
		c.Eventually("the frozen pod's deletion", func(context.Context) error {
			if _, serves := c.restartCounts(owner)[old.Name]; serves {
				return errors.New("it is not being deleted")
			}
			return nil
		})

		// A new operator has only the cluster to learn that from.
		c.KillOperator()
		c.StartOperator(sandbox.OperatorOptions{})
		c.serving(owner)
		c.serving(rival)
		c.wantBoundBy(rival, "shared")
		c.wantBoundBy(owner, owner)
	})

	c.step("a profile moves back by two edits at once", func(_ *testing.T, c *cluster) {
		c.stream("shared")
		c.edit(owner, specWithProfiles("shared", owner))
		c.edit(rival, specWithProfiles(rival))
		c.commandSays("status "+owner+" --wait", 0, "is in effect")
		c.serving(rival)
		c.serving(owner)
		c.wantBoundBy(owner, "shared")
	})

	c.step("the primary looks again, and still stays off", func(t *testing.T, c *cluster) {
		c.Eventually("another look", func(context.Context) error {
			if c.AwaitConfig(primary, leaseless...).Status.Rollout.OtherSchedulerSeenAt.Equal(firstSeen) {
				return errors.New("there has been only one")
			}
			return nil
		})
		if servers.everRan(primary) {
			t.Error("the primary has had a scheduler pod")
		}
		c.wantBoundByStock()
	})

	c.step("the primary starts once that scheduler stops", func(_ *testing.T, c *cluster) {
		c.StopStockScheduler()
		c.serving(primary)
		c.wantBoundBy(primary, defaultScheduler)
		c.Eventually("the watch to have seen every pod", func(context.Context) error {
			if !servers.everRan(primary) {
				return errors.New("it has not seen the primary's")
			}
			return nil
		})
	})
}

func specWithProfiles(names ...string) string {
	return "{replicas: 1, kubeSchedulerConfig: {profiles: [{schedulerName: " + strings.Join(names, "}, {schedulerName: ") + "}]}}"
}
