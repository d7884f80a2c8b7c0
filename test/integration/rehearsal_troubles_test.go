package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestARehearsalInTroubleHoldsTheEditButNoRollback(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	image := newSwitchedImage(c, "example.com/switched")
	edits := 0
	nextSpec := func() string {
		edits++
		return avoiding(fmt.Sprint("label-", edits), "imagePullSpec: "+image.name+", ")
	}
	c.create(primary, nextSpec())
	c.serving(primary)
	c.addWorkload("web", "")
	held := func(c *cluster) corev1.Pod {
		image.set(holdRehearsals, true)
		c.t.Cleanup(func() { image.set(holdRehearsals, false) })
		c.must(c.replaceSpec(primary, nextSpec()))
		return c.awaitRehearsalPod()
	}

	for words, disturb := range map[string]func(c *cluster, pod corev1.Pod){
		"ran out of memory": func(c *cluster, pod corev1.Pod) { c.OOMKill(pod.Namespace, pod.Name, "rehearsal") },
		"exited with code 137": func(c *cluster, pod corev1.Pod) {
			c.SignalContainer(pod.Namespace, pod.Name, "scheduler-1", syscall.SIGKILL)
		},
		"was deleted": func(c *cluster, pod corev1.Pod) {
			c.awaitStatus(primary, "the rehearsal to be noted", func(seen *config) error {
				return differs(v1alpha1.RehearsalStarted, seen.Status.Rollout.Canary.Rehearsal)
			})
			c.delete(besideSchedulers(allPods, pod.Name))
		},
	} {
		c.scenario("one that "+words, func(_ *testing.T, c *cluster) {
			disturb(c, held(c))
			c.wantHeld("not rehearsed", words)
			c.commandSays("rollback", 0)
			c.serving(primary)
			c.awaitNoRehearsal()
		})
	}
	c.scenario("a rollback does not wait for one that hangs", func(_ *testing.T, c *cluster) {
		revision := c.serving(primary).Status.CurrentRevision
		held(c)
		c.commandSays("rollback --to "+revision, 0)
		c.must(differs(revision, c.awaitConfirmed().Status.CurrentRevision))
		c.awaitNoRehearsal()
	})
	c.scenario("an operator that is killed during one finishes it, and leaves nothing", func(_ *testing.T, c *cluster) {
		held(c)
		c.KillOperator()
		image.set(holdRehearsals, false)
		c.StartOperator(sandbox.OperatorOptions{})
		c.must(differs(v1alpha1.RehearsalSafe, c.awaitConfirmed().Status.Rehearsal.Verdict))
		c.awaitNoRehearsal()
	})
	c.scenario("nothing is left of one whose edit was undone while the operator was down", func(_ *testing.T, c *cluster) {
		held(c)
		c.KillOperator()
		edits -= 2
		c.must(c.replaceSpec(primary, nextSpec()))
		edits++
		c.StartOperator(sandbox.OperatorOptions{})
		c.awaitNoRehearsal()
		c.serving(primary)
	})
	c.scenario("one that admission refuses holds the edit until it is admitted", func(_ *testing.T, c *cluster) {
		const words = "no rehearsals here"
		admit := c.obstruct(denial(`{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}`,
			"object.metadata.name.contains('-rehearsal-') || object.metadata.name == 'trial'", words, c.podTrial()...))
		defer admit()
		c.must(c.replaceSpec(primary, nextSpec()))
		c.wantHeld("not rehearsed", words)
		admit()
		c.awaitConfirmedAfterRetries()
		c.must(differs(v1alpha1.RehearsalSafe, c.AwaitConfig(primary).Status.Rehearsal.Verdict))
	})
	c.scenario("one that has no room holds an edit until it is approved, and no rollback", func(t *testing.T, c *cluster) {
		previous := c.serving(primary).Status.CurrentRevision
		c.leaveMemory("60Mi")
		before := c.podNamesWhere(metav1.NamespaceDefault, "")
		c.must(c.replaceSpec(primary, nextSpec()))
		c.wantHeld("not rehearsed", "got no node", "Insufficient memory")
		c.approve()
		c.wantRollbackTo(previous)
		if after := c.podNamesWhere(metav1.NamespaceDefault, ""); !slices.Equal(before, after) {
			t.Errorf("the users' pods were %v, and are %v", before, after)
		}
	})
}

// leaveMemory fills each node but for so much, or for what a serving pod of ours takes of that.
func (c *cluster) leaveMemory(amount string) {
	c.t.Helper()
	nodes, err := c.Kube.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{})
	c.must(err)
	for _, node := range nodes.Items {
		rest := node.Status.Allocatable.Memory()
		rest.Sub(resource.MustParse(amount))
		filler := sandbox.Pod("filler-"+node.Name, "1m", rest.String())
		filler.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
		c.awaitNodeOf(filler)
	}
}

func TestARejectedRehearsalIsRetried(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: sandbox.Workers(3)})
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, oneReplica)
	c.serving(primary)

	c.scenario("when an extender is back, which the rehearsal reaches with its mounted Secret", func(t *testing.T, c *cluster) {
		c.addWorkload("picky", "")
		ca, address := c.addExtenderSecret(), c.vacantAddress()
		var up atomic.Bool
		c.serveMutualTLSExtender(address, ca, func(pod *corev1.Pod) []string {
			if pod.Labels["app"] == "picky" && !up.Load() {
				return nil
			}
			return []string{"worker-1", "worker-2", "worker-3"}
		})
		mark := c.Mark()
		c.wantRehearsalRejects(mutualTLSExtenderSpec(address), "default/Deployment/picky", "tried again with backoff")
		c.awaitStatus(primary, "a second rejection", func(seen *config) error {
			return differs(true, seen.Status.Rollout.Rejection != nil && seen.Status.Rollout.Rejection.Attempts > 1)
		})
		up.Store(true)
		c.awaitConfirmedAfterRetries()
		c.must(differs(v1alpha1.RehearsalSafe, c.AwaitConfig(primary).Status.Rehearsal.Verdict))

		var last sandbox.Request
		for _, request := range c.Requests(sandbox.OperatorUser, mark) {
			if request.Verb == "create" && request.Resource == "pods" && strings.Contains(request.Name, "-rehearsal-") && request.Name != last.Name {
				// The backoff starts at ten seconds, of which a timestamp can lose one.
				if pause := request.Time.Sub(last.Time); pause.Seconds() < 9 {
					t.Errorf("%s came %s after %s", request.Name, pause, last.Name)
				}
				last = request
			}
		}
		if last.Name == "" {
			t.Error("the audit log has no rehearsal")
		}
	})
	c.scenario("when a node comes that suits the workload", func(_ *testing.T, c *cluster) {
		c.rollOut(oneReplica)
		c.Kubectl("label", "node", "worker-1", "spare=yes", "disk=ssd")
		c.addWorkload("fast", "nodeSelector: {disk: ssd}")
		c.wantRehearsalRejects(keepOffSpare, "default/Deployment/fast", "if the nodes change")
		c.Kubectl("label", "node", "worker-2", "disk=ssd")
		c.Eventually("the edit to be confirmed", func(context.Context) error { return isConfirmed(c.AwaitConfig(primary)) })
	})
}
