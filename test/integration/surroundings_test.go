package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const replicaLimitPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replica-limit}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  validations:
  - {expression: object.spec.replicas <= 3, message: too many replicas}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replica-limit}
spec: {policyName: replica-limit, validationActions: [Deny]}
`

// TestWhatOthersDoToTheCluster has the primary as the only scheduler, on the only control-plane node.
func TestWhatOthersDoToTheCluster(t *testing.T) {
	t.Parallel()
	controlPlane, workers := sandbox.ControlPlane(1), sandbox.Workers(2)
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: slices.Concat(controlPlane, workers)})
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "")
	c.serving(primary)

	c.step("a config has its Service before any revision serves", func(_ *testing.T, c *cluster) {
		c.MapScript("example.com/scheduler:slow", "exec sleep infinity")
		c.create("doomed", fmt.Sprintf("{imagePullSpec: 'example.com/scheduler:slow', nodeSelector: {%s: %s}}", corev1.LabelHostname, workers[0].Name))
		c.Eventually("its canary to run", func(ctx context.Context) error {
			pods, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{
				LabelSelector: roleLabel + "=canary," + configLabel + "=doomed", FieldSelector: "status.phase=Running",
			})
			if err == nil && len(pods.Items) != 1 {
				err = fmt.Errorf("%d run", len(pods.Items))
			}
			return err
		})
		c.get(besideSchedulers(services, "scheduler-doomed"))

		// The operator waits half a minute for the node, so the last step looks at the result.
		c.SetNodeReady(workers[0].Name, false)
		c.deleteConfig("doomed", metav1.DeletePropagationBackground)
	})
	c.stream(defaultScheduler)

	c.step("an edit that a policy on Deployments refuses can be taken back", func(_ *testing.T, c *cluster) {
		c.ApplyYAML(replicaLimitPolicy)
		c.Eventually("the policy to take effect", func(ctx context.Context) error {
			_, err := c.Cluster.Kubectl(ctx, "create", "deployment", "trial", "--image=none", "--replicas=5", "--dry-run=server")
			if answer := fmt.Sprint(err); !strings.Contains(answer, "too many replicas") {
				return fmt.Errorf("it answers %s", answer)
			}
			return nil
		})
		pods := c.restartCounts(primary)
		c.edit(primary, "replicas: 5")
		c.wantMessage(c.AwaitConfig(primary, "Degraded=True/SyncFailed"), "Degraded", "too many replicas")
		c.edit(primary, "replicas: 1")
		c.serving(primary)
		c.wantPrimaryUndisturbed(pods)
	})

	c.step("scheduling outlasts a drain of the control plane", func(t *testing.T, c *cluster) {
		evicted := c.servingPods(primary)[0].Name
		c.Kubectl("drain", controlPlane[0].Name, "--pod-selector", configLabel, "--delete-emptydir-data", "--timeout=3m")
		if binding := c.wantBoundBy(primary, defaultScheduler); binding.ByPod == evicted {
			t.Errorf("the evicted pod %s still binds", evicted)
		}
	})

	c.step("a canary on a lost node does not hold up a deletion", func(_ *testing.T, c *cluster) {
		c.awaitGone(configNamed("doomed"))
	})
}
