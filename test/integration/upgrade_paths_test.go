//go:build compat

package integration_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/released"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// The checkout leads throughout. The API server calls first the release's replica, and then one of the checkout.
func TestUpgradeFromTheReleaseFailsNoPod(t *testing.T) {
	c := &cluster{Fixture: sandbox.New(t, sandbox.Options{Nodes: sandbox.ControlPlane(2)}), t: t}
	c.installWith(released.Binary(t), "v1")
	c.Kubectl("delete", "service", "kube-scheduler-operator", "--namespace", sandbox.OperatorNamespace)
	c.addRuleForAll()
	c.Eventually("the release's pods", func(ctx context.Context) error {
		pods, err := c.Kube.CoreV1().Pods(sandbox.OperatorNamespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		return differs(2, len(pods.Items))
	})
	_, err := c.StartPeer(t.Context())
	c.must(err)
	c.awaitPaths(func([]string) error { return nil })

	c.StartOperator(sandbox.OperatorOptions{Binary: released.Binary(t), Serve: true, LeaderElect: true})
	c.awaitRules(c.rulePod(optedIn, "{}"), "par/all")
	c.awaitWebhook()
	c.StopOperator()

	c.StartOperator(sandbox.OperatorOptions{Serve: true, LeaderElect: true})
	c.awaitRules(c.rulePod(optedIn, "{}"), "par/all")
	defer c.admitPods()()
	binary, err := sandbox.OperatorBinary()
	c.must(err)
	c.installWith(binary, "v2")
	c.awaitPaths(areKeyed)
	c.awaitWebhook()
}
