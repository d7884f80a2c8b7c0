package integration_test

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bystanders look like a config's own, but are not. The stock scheduler's lease is only ever borrowed.
const bystanders = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: scheduler-batch-notes
  namespace: openshift-scheduler
  labels: {kubescheduler.operator.openshift.io/config: batch}
---
apiVersion: v1
kind: Secret
metadata:
  name: extender
  namespace: openshift-scheduler
  labels: {kubescheduler.operator.openshift.io/config: cluster}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: scheduler-batch-2, namespace: openshift-scheduler}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: kube-scheduler, namespace: kube-system}
`

func TestRemoval(t *testing.T) {
	t.Parallel()
	const spec = "{replicas: 1, secretMounts: [extender]}"
	c := newCluster(t)
	c.ApplyYAML(bystanders)
	c.create("neighbour", "replicas: 1")
	c.serving("neighbour")
	c.Eventually("the end of the neighbour's canary", func(context.Context) error { return c.onlyServes("neighbour") })
	before := c.inventory()

	c.step("Removed takes a secondary's objects and keeps the config", func(_ *testing.T, c *cluster) {
		c.create("batch", "secretMounts: [extender]")
		c.serving("batch")
		c.edit("batch", "managementState: Removed")
		c.settled("batch", "Available=False/Removed", "Degraded=False", "Active=False")
		c.awaitInventory(before)
	})

	c.step("deletion takes a secondary that was managed again", func(_ *testing.T, c *cluster) {
		c.edit("batch", "{managementState: Managed, replicas: 1}")
		c.serving("batch")
		c.deleteConfig("batch", metav1.DeletePropagationBackground)
		c.awaitGone(configNamed("batch"))
		c.awaitInventory(before)
	})

	c.step("foreground deletion takes a secondary", func(_ *testing.T, c *cluster) {
		c.create("batch", spec)
		c.serving("batch")
		c.deleteConfig("batch", metav1.DeletePropagationForeground)
		c.awaitGone(configNamed("batch"))
		c.awaitInventory(before)
	})

	c.step("Removed waits for confirmation on an active primary", func(_ *testing.T, c *cluster) {
		c.create(primary, spec)
		c.holdAndConfirm(func() { c.edit(primary, "managementState: Removed") })
		c.settled(primary, "Available=False/Removed", "Degraded=False")
		c.awaitInventory(before)
		c.deleteConfig(primary, metav1.DeletePropagationBackground)
		c.awaitGone(configNamed(primary))
	})

	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		c.step(string(policy)+" deletion waits for confirmation on an active primary", func(_ *testing.T, c *cluster) {
			c.create(primary, spec)
			c.holdAndConfirm(func() { c.deleteConfig(primary, policy) })
			c.awaitGone(configNamed(primary))
			c.awaitInventory(before)
		})
	}

	c.step("the other config still binds its pods", func(_ *testing.T, c *cluster) { c.wantBoundBy("neighbour", "neighbour") })
}

// holdAndConfirm checks that the primary keeps scheduling after remove, and then lets it go.
func (c *cluster) holdAndConfirm(remove func()) {
	c.t.Helper()
	c.serving(primary)
	pods := c.restartCounts(primary)
	remove()
	c.wantMessage(c.settled(primary, "Degraded=True/RemovalHeld", "Available=True", "Active=True"), "Degraded", confirmRemoval)
	c.Eventually("the garbage collector's part", func(context.Context) error {
		if finalizers := c.settled(primary).Finalizers; len(finalizers) != 1 {
			return fmt.Errorf("the finalizers are %v", finalizers)
		}
		return nil
	})
	c.wantPrimaryUndisturbed(pods)
	c.Kubectl("annotate", "ksoc", primary, confirmRemoval+"=true")
}
