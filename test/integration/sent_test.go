package integration_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	picky = "picky"
	// withoutPreemption is a spec of the config picky.
	withoutPreemption = "{replicas: 1, kubeSchedulerConfig: {profiles: [{schedulerName: picky, plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}]}}"
)

// sendToPicky is a rule for the pods of one of workloadYAML's workloads.
func sendToPicky(app string) string {
	return fmt.Sprintf(`
apiVersion: assignments.kube-valet.io/v1alpha1
kind: ClusterPodAssignmentRule
metadata: {name: %[1]s}
spec: {targetLabels: {app: %[1]s}, scheduling: {schedulerName: picky}}`, app)
}

func TestPodsThatRulesSendToASecondary(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	c.StartStockScheduler()
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.Kubectl("label", "namespace", metav1.NamespaceDefault, "kube-valet.io/enabled=true")
	c.Kubectl("label", "node", "worker-1", "spare=yes")
	const onSpare = `nodeSelector: {spare: "yes"}`
	offSpare := strings.Replace(keepOffSpare, defaultScheduler, picky, 1)

	c.step("are in its first rehearsal, though none names it yet", func(_ *testing.T, c *cluster) {
		c.addWorkload("early", onSpare)
		c.ApplyYAML(configYAML(picky, offSpare) + "---" + sendToPicky("early"))
		c.wantMessage(c.awaitStopped(picky, harmfulReason), "Degraded", "default/Deployment/early")
	})
	var revision string
	c.step("are reported if a later rule strands them, and nothing is rolled back", func(t *testing.T, c *cluster) {
		c.Kubectl("delete", "cpar", "early")
		c.edit(picky, "forceRedeploymentReason: the rule is gone")
		revision = c.serving(picky).Status.CurrentRevision
		c.ApplyYAML(sendToPicky("late") + "\n---" + sendToPicky("hopeless"))
		c.awaitSent("hopeless")

		// Neither of these is a rule's doing.
		c.ApplyYAML(workloadYAML("hopeless", "nodeSelector: {absent: label}") + "\n---" + workloadYAML("willing", onSpare+", schedulerName: picky") +
			"\n---" + workloadYAML("late", onSpare))
		raised := c.AwaitConfig(picky, "StrandingPods=True/SentByRule", "Degraded=False")
		if state := raised.Status.Rollout; state.StrandingWatch != nil || len(state.RuleWatch.Stranded) != 1 || raised.Status.CurrentRevision != revision {
			t.Errorf("the status is %+v, with the watch %+v", raised.Status, state.RuleWatch)
		}
		c.wantMessage(raised, "StrandingPods", "default/Deployment/late", "the default scheduler would place them")
		c.commandSays("status "+picky, 0, "Pod rules have sent pods of default/Deployment/late")
		c.commandSays("rollback "+picky, 1, "delete ClusterPodAssignmentRule hopeless, ClusterPodAssignmentRule late", "kubectl delete ksoc "+picky)
	})
	c.step("are no longer reported once they are gone", func(_ *testing.T, c *cluster) {
		c.Kubectl("delete", "deployments", "--all", "--namespace=default", "--cascade=foreground")
		c.AwaitConfig(picky, "StrandingPods=False")
	})
	c.step("may need preemption", testPreemptionOff)
}

// awaitSent waits until the webhook sends the pods of a workload to picky.
func (c *cluster) awaitSent(app string) {
	c.t.Helper()
	c.Eventually("the rule for "+app+" to apply", func(ctx context.Context) error {
		pod := podFor(defaultScheduler)
		pod.Labels = map[string]string{"app": app}
		pod, err := c.Kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		return differs(picky, pod.Spec.SchedulerName)
	})
}

func testPreemptionOff(_ *testing.T, c *cluster) {
	const warning = "stays Pending when the nodes are full"
	c.ApplyYAML("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}\n---" + sendToPicky("vip"))
	c.awaitSent("vip")
	// worker-2 has one widget, and a pod of no priority holds it.
	c.Kubectl("patch", "node", "worker-2", "--subresource=status", "--type=merge",
		`--patch={"status":{"capacity":{"example.com/widget":"1"},"allocatable":{"example.com/widget":"1"}}}`)
	needsWidget := func(name, fields string) string {
		return strings.Replace(workloadYAML(name, fields), "image: none", "image: none, resources: {limits: {example.com/widget: 1}}", 1)
	}
	c.ApplyYAML(needsWidget("filler", ""))
	c.AwaitWorkloads()

	c.step("switching it off draws a warning, and goes ahead where nothing relies on it", func(t *testing.T, c *cluster) {
		file := c.commandFile(picky, withoutPreemption)
		c.commandSays("validate "+file, 0, warning)
		if _, err := c.Cluster.Kubectl(t.Context(), "apply", "--filename", file, "--warnings-as-errors"); err == nil || !strings.Contains(err.Error(), warning) {
			t.Errorf("kubectl says: %v", err)
		}
		c.commandSays("status --wait "+picky, 0, warning, "is in effect")
	})
	c.step("a pod that only preemption would place is stranded", func(_ *testing.T, c *cluster) {
		c.ApplyYAML(needsWidget("vip", "priorityClassName: high"))
		c.awaitStatus(picky, "both watches to name the workload", func(seen *config) error {
			message := conditionOf(seen, "StrandingPods").Message
			return differs(2, strings.Count(message, "default/Deployment/vip"))
		})
	})
	c.step("and is a finding", func(t *testing.T, c *cluster) {
		c.must(c.replaceSpec(picky, oneReplica))
		// The stock scheduler may bind the victim's replacement too, which the kubelet then fails.
		c.Eventually("the pod to preempt the other", func(context.Context) error {
			return differs(true, strings.HasPrefix(strings.Join(c.podNamesWhere(corev1.NamespaceDefault, "status.phase=Running"), ""), "vip-"))
		})
		c.settled(picky, "StrandingPods=False", "Degraded=False")
		c.Kubectl("scale", "deployment", "vip", "--namespace=default", "--replicas=0")
		c.Eventually("the other pod to be back", func(context.Context) error {
			return differs(true, strings.HasPrefix(strings.Join(c.podNamesWhere(corev1.NamespaceDefault, "status.phase=Running"), ""), "filler-"))
		})
		c.must(c.replaceSpec(picky, strings.Replace(withoutPreemption, "postFilter", "multiPoint", 1)))
		found := c.awaitStopped(picky, harmfulReason).Status.Rehearsal
		if found.Verdict != v1alpha1.RehearsalHarmful || found.HarmedWorkloads != 1 || found.Findings[0].Workload != "default/Deployment/vip" {
			t.Errorf("the rehearsal is %+v", found)
		}
	})
}
