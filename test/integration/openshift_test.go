package integration_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestWithOpenShiftsAPIs(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api").Output()
	c.must(err)
	for _, crd := range []string{
		"0000_00_cluster-version-operator_01_clusteroperators",
		"0000_10_config-operator_01_apiservers-Default",
		"0000_10_config-operator_01_featuregates",
		"0000_10_config-operator_01_schedulers-SelfManagedHA-Default",
	} {
		c.Kubectl("create", "-f", filepath.Join(strings.TrimSpace(string(module)), "config/v1/zz_generated.crd-manifests", crd+".crd.yaml"))
	}
	c.Kubectl("wait", "crd", "--all", "--for=condition=Established", "--timeout=3m")
	c.Eventually("OpenShift's objects are accepted", func(ctx context.Context) error {
		return c.Cluster.ApplyYAML(ctx, `---
{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: kube-scheduler}, spec: {}}
---
{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}, spec: {profile: HighNodeUtilization}}
---
{apiVersion: config.openshift.io/v1, kind: FeatureGate, metadata: {name: cluster}, spec: {}}
---
{apiVersion: config.openshift.io/v1, kind: APIServer, metadata: {name: cluster}, spec: {}}`)
	})
	c.Kubectl("patch", "featuregate", "cluster", "--subresource=status", "--type=merge", "-p",
		`{"status":{"featureGates":[{"version":"4.99.0","enabled":[{"name":"AzureWorkloadIdentity"}],"disabled":[{"name":"ContextualLogging"}]}]}}`)
	c.create("cluster", "{takeover: IfAlone, replicas: 1}")
	c.StartOperator(sandbox.OperatorOptions{Serve: true, Env: []string{"OPERATOR_IMAGE_VERSION=4.99.0"}})

	awaitOutput := func(c *cluster, want string, args ...string) {
		c.Eventually(want, func(ctx context.Context) error {
			got, err := c.Cluster.Kubectl(ctx, args...)
			if err == nil && !strings.Contains(got, want) {
				err = fmt.Errorf("kubectl %v printed %q", args, got)
			}
			return err
		})
	}
	const healthy = "4.99.0 Available=True Progressing=False Degraded=False Upgradeable=True"
	reported := []string{"get", "clusteroperator", "scheduler", "-o", `jsonpath={.status.versions[0].version}{range .status.conditions[*]} {.type}={.status}{end}`}
	flags := []string{"get", "deployment", "-n", sandbox.SchedulerNamespace, "scheduler-cluster", "-o", "jsonpath={.spec.template.spec.containers[0].args}"}

	c.step("IfAlone runs nothing beside the stock operator", func(t *testing.T, c *cluster) {
		c.settled("cluster", "Available=True/Standby")
		awaitOutput(c, healthy, reported...)
		if pods := c.servingPods("cluster"); len(pods) > 0 {
			t.Errorf("%d scheduler pods run", len(pods))
		}
	})
	c.step("it does not start beside the lease of a hosted control plane, even one that has run out", func(_ *testing.T, c *cluster) {
		c.ApplyYAML(hostedLease(time.Now().Add(-time.Hour)))
		c.Kubectl("delete", "clusteroperator", "kube-scheduler")
		c.settled("cluster", "Active=False/OtherSchedulerWithOwnLease")
		c.commandSays("status", 0, "use a secondary config")
	})
	c.step("alone it serves, with the cluster's preset and gates", func(_ *testing.T, c *cluster) {
		c.Kubectl("delete", "lease", "-n", "kube-system", "kube-scheduler")
		revision := c.serving("cluster").Status.CurrentRevision
		c.wantBoundBy("cluster", "default-scheduler")
		awaitOutput(c, "MostAllocated", "get", "configmap", "-n", sandbox.SchedulerNamespace, "scheduler-cluster-"+revision, "-o", "yaml")
		awaitOutput(c, `"--feature-gates=ContextualLogging=false","--tls-min-version=VersionTLS12"`, flags...)
		awaitOutput(c, "137", "get", "lease", "-n", "openshift-kube-scheduler", "kube-scheduler", "-o", "jsonpath={.spec.leaseDurationSeconds}")
		c.commandSays("status --wait", 0, "is in effect")
		c.addPod(stockMirrorPod("openshift-kube-scheduler", "app", "openshift-kube-scheduler"))
		c.commandSays("status --wait", 0, "the stock scheduler waits", "in a secondary config")
	})
	c.step("a rival that comes later degrades it", func(_ *testing.T, c *cluster) {
		c.ApplyYAML(hostedLease(time.Now()))
		c.settled("cluster", "Degraded=True/RivalScheduler")
		c.Kubectl("delete", "lease", "-n", "kube-system", "kube-scheduler")
		c.serving("cluster")
	})
	c.step("a new TLS profile rolls out", func(_ *testing.T, c *cluster) {
		c.Kubectl("patch", "apiserver", "cluster", "--type=merge", "-p", `{"spec":{"tlsSecurityProfile":{"type":"Modern","modern":{}}}}`)
		awaitOutput(c, `"--tls-min-version=VersionTLS13"]`, flags...)
		c.serving("cluster")
	})
	c.step("the ClusterOperator comes back, and no secondary degrades it", func(_ *testing.T, c *cluster) {
		c.create("broken", "{secretMounts: [missing]}")
		c.settled("broken", "Degraded=True")
		c.Kubectl("delete", "clusteroperator", "scheduler", "--wait=false")
		awaitOutput(c, healthy, reported...)
	})
	c.step("the operator has a second replica only where there is a second control-plane node", testSecondReplica)
	c.step("oc adm inspect collects all that is ours", testInspect)
	c.step("an invalid primary degrades it, and blocks an upgrade", func(_ *testing.T, c *cluster) {
		c.edit("cluster", "{secretMounts: [missing]}")
		awaitOutput(c, "Available=True Progressing=False Degraded=True Upgradeable=False", reported...)
		awaitOutput(c, "The last edit of config cluster", "get", "clusteroperator", "scheduler", "-o", "json")
	})
	c.step("without any scheduler it is not available", func(_ *testing.T, c *cluster) {
		c.Kubectl("annotate", "ksoc", primary, confirmRemoval+"=true")
		c.Kubectl("delete", "ksoc", primary)
		awaitOutput(c, "Available=False", reported...)
	})
}

func testSecondReplica(_ *testing.T, c *cluster) {
	const namespace, first, role = "--namespace=" + sandbox.OperatorNamespace, "kube-scheduler-operator", "node-role.kubernetes.io/control-plane"
	awaitImages := func(want string) {
		c.Eventually("the operator's Deployments to run "+want, func(context.Context) error {
			return differs(want, c.Kubectl("get", "deployments", namespace, "--output=jsonpath={.items[*].spec.template.spec.containers[0].image}"))
		})
	}
	c.Kubectl("label", "nodes", "worker-1", "worker-2", role+"=")
	defer c.Kubectl("label", "nodes", "--all", role+"-")
	c.Kubectl("delete", "deployment", first, namespace, "--ignore-not-found")
	c.ApplyYAML(fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: %s}, spec: {selector: {matchLabels: {app: stand-in}},
  template: {metadata: {labels: {app: stand-in}}, spec: {schedulingGates: [{name: example.com/never}], containers: [{name: operator, image: example.com/old,
    securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}}}}`,
		first, sandbox.OperatorNamespace))
	awaitImages("example.com/old example.com/old")
	c.Kubectl("set", "image", "deployment/"+first, namespace, "*=example.com/new")
	awaitImages("example.com/new example.com/new")
	c.Kubectl("label", "node", "worker-2", role+"-")
	awaitImages("example.com/new")
	c.Kubectl("label", "node", "worker-2", role+"=")
	awaitImages("example.com/new example.com/new")
	c.Kubectl("scale", "deployment", first, namespace, "--replicas=0")
	awaitImages("example.com/new")
}

func hostedLease(renewed time.Time) string {
	return fmt.Sprintf(`---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: kube-scheduler, namespace: kube-system},
  spec: {holderIdentity: hosted_1, leaseDurationSeconds: 600, renewTime: %q}}`, renewed.UTC().Format(metav1.RFC3339Micro))
}

func testInspect(t *testing.T, c *cluster) {
	dir := t.TempDir()
	c.Apply("examples/assignments/node-groups.yaml", "examples/assignments/pod-rules.yaml")
	c.ApplyYAML("{apiVersion: assignments.kube-valet.io/v1alpha1, kind: PodAssignmentRule, metadata: {name: own, namespace: default}, spec: {}}")
	oc := exec.CommandContext(t.Context(), kubebin.Tool(t, "oc"), "--kubeconfig", c.Kubeconfig, "adm", "inspect", "clusteroperator/scheduler", "--dest-dir", dir)
	oc.Env = []string{"HOME=" + dir}
	// It exits with 1, since the sandbox lacks OpenShift's routes and builds.
	result, err := sandbox.Run(oc)
	c.must(err)
	for _, pattern := range []string{
		"cluster-scoped-resources/apiextensions.k8s.io/customresourcedefinitions/kubescheduleroperatorconfigs.*",
		"cluster-scoped-resources/admissionregistration.k8s.io/validatingwebhookconfigurations/kube-scheduler-operator.yaml",
		"cluster-scoped-resources/assignments.kube-valet.io/nodeassignmentgroups/*",
		"namespaces/*/assignments.kube-valet.io/podassignmentrules/*",
		"namespaces/openshift-kube-scheduler/openshift-kube-scheduler.yaml",
	} {
		if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) == 0 {
			t.Errorf("oc collected no %s: %s", pattern, result.Stderr)
		}
	}
}
