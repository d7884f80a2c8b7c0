package integration_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestAStandbyReportsHarmToALaterWorkloadAndStillTakesOver(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: append(sandbox.Workers(2), sandbox.Node{Name: "gpu-1", Labels: map[string]string{"pool": "gpu"}})})
	c.StartStockScheduler()
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, `{replicas: 1, kubeSchedulerConfig: {profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {
  requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: DoesNotExist}]}]}}}}]}]}}`)
	c.settled(primary, "Progressing=False/Standby", "Available=True", "Degraded=False")

	c.ApplyYAML(workloadYAML("training", "nodeSelector: {pool: gpu}"))
	c.Kubectl("rollout", "status", "deployment/training", "--namespace=default")
	yesterday := time.Now().Add(-25 * time.Hour).UTC().Format(time.RFC3339)
	c.Kubectl("patch", "ksoc", primary, "--subresource=status", "--type=json", "-p", fmt.Sprintf(`[{"op":"replace","path":"/status/history/0/finishedAt","value":%q}]`, yesterday))
	c.wantMessage(c.AwaitConfig(primary, "SafeToTakeOver=False/RehearsalFailed", "Degraded=False"), "SafeToTakeOver", "default/Deployment/training")

	c.StopStockScheduler()
	c.serving(primary)
	c.wantBoundBy(primary, defaultScheduler)
}
