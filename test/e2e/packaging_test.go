package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// TestPackaging follows docs/install.md with Helm and Kustomize. Like TestCluster, it must come before TestPayload.
func TestPackaging(t *testing.T) {
	c := connect(t)
	c.needDisposable("it installs and uninstalls the operator")
	kubebin.Tool(t, "helm")
	before := c.inventory()

	c.step("Helm installs, with a config", func(c *cluster) {
		c.follow("Install with Helm")
		c.wantRestricted()
		c.wantBoundBy(c.serving("batch").Name, "batch")
	})
	c.step("Helm upgrades the CRDs and the config", func(c *cluster) {
		const crd, shortNames = "crd/nodeassignmentgroups.assignments.kube-valet.io", "--output=jsonpath={.spec.names.shortNames}"
		c.kubectl("patch", crd, "--type=merge", "--patch", "spec: {names: {shortNames: null}}")
		uid := c.serving("batch").UID
		c.follow("Upgrade with Helm")
		c.wantWords(c.kubectl("get", crd, shortNames), "nag")
		if config := c.serving("batch"); config.UID != uid || config.Status.Replicas != 2 {
			c.t.Errorf("the config is %s with %d replicas, want %s with 2", config.UID, config.Status.Replicas, uid)
		}
	})
	c.step("take over", func(c *cluster) {
		c.follow("Take over from the stock scheduler")
		c.awaitNoStockScheduler()
	})
	c.run("Prometheus answers every query of the dashboard", checkMonitoring)
	c.step("an uninstall does not stop the only scheduler", func(c *cluster) {
		leader := c.serving(primary).Status.Leader
		if _, err := c.shell("helm uninstall kube-scheduler-operator --namespace kube-system"); err == nil || !strings.Contains(err.Error(), "failed to delete release") {
			c.t.Errorf("helm uninstall gave %v, want it to fail", err)
		}
		if host := c.offer(corev1.DefaultSchedulerName); host != leader || !c.isInstalled() {
			c.t.Errorf("%s bound a pod, want %s, with the operator still installed", host, leader)
		}
	})
	c.step("Helm uninstalls", func(c *cluster) {
		handBack(c)
		c.follow("Uninstall with Helm")
		c.wantInventory(before)
	})
	c.step("Kustomize installs, upgrades and uninstalls", func(c *cluster) {
		c.t.Cleanup(func() { c.must(os.RemoveAll(filepath.Join(root, "my-install"))) })
		c.follow("Install with Kustomize")
		c.newSecondary("{replicas: 1}")
		_, err := c.shell("kubectl apply --kustomize my-install") // As an upgrade does.
		c.must(err)
		c.follow("Uninstall with Kustomize")
		c.wantInventory(before)
	})
}

func (c *cluster) isInstalled() bool {
	c.t.Helper()
	return c.kubectl("get", "deployment", operatorName, "--namespace", sandbox.OperatorNamespace, "--ignore-not-found", "--output=name") != ""
}
