package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const oneReplica = "replicas: 1"

// newShop starts the rehearsal's test cluster, whose pods the primary has placed.
func newShop(t *testing.T) *cluster {
	t.Helper()
	c := newClusterWithoutOperator(t, sandbox.Options{Shop: true})
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.create(primary, oneReplica)
	c.serving(primary)
	c.FillShop()
	return c
}

func (c *cluster) editsWithVerdict(verdict v1alpha1.RehearsalVerdict) []previews.Edit {
	edits, err := previews.Edits()
	c.must(err)
	return slices.DeleteFunc(edits, func(edit previews.Edit) bool { return edit.Verdict != string(verdict) })
}

// placement has the node of each workload's pod.
func (c *cluster) placement() map[types.UID]string {
	nodes := map[types.UID]string{}
	for _, pod := range c.shopPods("") {
		if len(pod.OwnerReferences) > 0 {
			nodes[pod.UID] = pod.Spec.NodeName
		}
	}
	return nodes
}

// wantRehearsalRejects gives the primary a spec, and checks that a rehearsal rejects it while the same pods go on serving.
func (c *cluster) wantRehearsalRejects(spec string, words ...string) *config {
	c.t.Helper()
	pods, revision := c.restartCounts(primary), c.AwaitConfig(primary).Status.CurrentRevision
	c.must(c.replaceSpec(primary, spec))
	rejected := c.settled(primary)
	degraded := conditionOf(rejected, "Degraded")
	if degraded.Reason != "RehearsalFailed" {
		c.t.Fatalf("Degraded is %+v, want the reason RehearsalFailed; the rehearsal is %+v", degraded, rejected.Status.Rehearsal)
	}
	c.t.Log(degraded.Message)
	c.wantMessage(rejected, "Degraded", append(words, "Revision "+revision+" keeps serving", "rehearsalPolicy: Warn")...)
	c.wantPrimaryUndisturbed(pods)
	return rejected
}

func TestHarmfulEditsToTheShopAreRejected(t *testing.T) {
	t.Parallel()
	c := newShop(t)
	before, mark := c.placement(), c.Mark()
	c.stream(defaultScheduler)

	for _, edit := range c.editsWithVerdict(v1alpha1.RehearsalHarmful) {
		c.scenario(edit.Name, func(t *testing.T, c *cluster) {
			rejected := c.wantRehearsalRejects(specOf(c, edit.Path, oneReplica), edit.Workload)
			if result := rejected.Status.Rehearsal; !slices.ContainsFunc(result.Findings, func(found v1alpha1.RehearsalFinding) bool {
				return found.Problem == edit.Problem && strings.HasPrefix(found.Workload, edit.Workload)
			}) {
				t.Errorf("status.rehearsal is %+v, want %+v", result, edit)
			}
		})
	}
	c.step("no real pod has moved or been attempted", func(t *testing.T, c *cluster) {
		c.must(c.replaceSpec(primary, oneReplica))
		c.serving(primary)
		c.awaitNoRehearsal()
		c.must(differs(before, c.placement()))
		requests := c.Requests(rehearsalUser, mark)
		if len(requests) == 0 {
			t.Error("no rehearsal has read the cluster")
		}
		for _, request := range requests {
			if request.Verb != "list" && request.Verb != "get" {
				t.Errorf("a rehearsal has written: %s", request)
			}
		}
	})
	c.step("Warn lets the rejected edit through, with its findings", func(t *testing.T, c *cluster) {
		c.wantRehearsalRejects(specOf(c, editsDir+"keep-off-gpu.yaml", oneReplica))
		c.commandSays("status --wait", 1, "infra/DaemonSet/cni")
		c.edit(primary, "rehearsalPolicy: Warn")
		confirmed := c.awaitConfirmed()
		if warnings := warningsOf(confirmed); !strings.Contains(warnings, "infra/DaemonSet/cni") || confirmed.Status.Rehearsal.Verdict != v1alpha1.RehearsalHarmful {
			t.Errorf("the warnings are %q, and the rehearsal is %+v", warnings, confirmed.Status.Rehearsal)
		}
	})
}

func TestSafeEditsToTheShopGoThrough(t *testing.T) {
	t.Parallel()
	c := newShop(t)
	before := c.placement()

	for _, edit := range c.editsWithVerdict(v1alpha1.RehearsalSafe) {
		if edit.Name == "defaults" {
			continue // It serves already.
		}
		c.scenario(edit.Name, func(t *testing.T, c *cluster) {
			c.must(c.replaceSpec(primary, specOf(c, edit.Path, oneReplica)))
			if edit.Name == "bin-packing" {
				c.commandSays("status --wait", 0, "rehearsal", "once every workload has restarted, ", " nodes in use in place of ")
			}
			status := c.awaitConfirmed().Status
			if result := status.Rehearsal; result == nil || result.Verdict != v1alpha1.RehearsalSafe || result.Revision != status.CurrentRevision || int(result.RehearsedPods) < len(before) {
				t.Errorf("status.rehearsal is %+v, want all %d pods rehearsed and no harm", result, len(before))
			}
		})
	}
	c.must(differs(before, c.placement()))

	c.scenario("renaming a profile that a running workload uses is rejected", func(_ *testing.T, c *cluster) {
		const profiles = "{replicas: 1, kubeSchedulerConfig: {profiles: [{schedulerName: default-scheduler}, {schedulerName: %s}]}}"
		c.rollOut(fmt.Sprintf(profiles, "batch"))
		c.addWorkload("reports", "schedulerName: batch")
		c.wantRehearsalRejects(fmt.Sprintf(profiles, "jobs"), "default/Deployment/reports", "batch")
	})
	c.scenario("pods that come after the edit", testStranding)
}

// addWorkload creates a Deployment of one pod with more fields in its spec, and waits until that is bound.
func (c *cluster) addWorkload(name, fields string) {
	c.t.Helper()
	c.ApplyYAML(workloadYAML(name, fields))
	c.Eventually("a pod of "+name+" to be bound", func(context.Context) error {
		bound := c.podNamesWhere("default", "spec.nodeName!=")
		return differs(true, slices.ContainsFunc(bound, func(pod string) bool { return strings.HasPrefix(pod, name+"-") }))
	})
}

func workloadYAML(name, fields string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: default}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: none}], %[2]s}`, name, fields)
}
