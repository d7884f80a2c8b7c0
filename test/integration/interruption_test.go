package integration_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// Each step is held open by the image or the extender, so that the kill cannot miss it.
func TestInterruptedRollouts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	image, extender := newSwitchedImage(c, "example.com/scheduler:held"), newStallingExtender(t)
	c.create(primary, fmt.Sprintf("{imagePullSpec: %q, %s}", image.name, extender.spec()))
	c.serving(primary)
	c.stream(defaultScheduler)

	for _, test := range []struct {
		step          v1alpha1.Step
		hold, release func()
	}{
		{v1alpha1.StepVerifying, func() { image.set(holdCanaries, true) }, func() { image.set(holdCanaries, false) }},
		{v1alpha1.StepPromoting, func() { image.set(holdSchedulers, true) }, func() { image.set(holdSchedulers, false) }},
		{v1alpha1.StepConfirming, extender.stall, extender.resume},
	} {
		c.step("the operator is killed while "+string(test.step), func(t *testing.T, c *cluster) {
			test.hold()
			c.edit(primary, "forceRedeploymentReason: "+string(test.step))
			revision := c.killOperatorAt(test.step)
			test.release()
			c.StartOperator(sandbox.OperatorOptions{})

			status := c.serving(primary).Status
			if last := status.History[0]; status.CurrentRevision != revision || last.Revision != revision || last.Outcome != v1alpha1.OutcomeConfirmed {
				t.Errorf("revision %s serves and the history starts with %+v, want %s confirmed", status.CurrentRevision, last, revision)
			}
			c.wantOnlyRevision(revision)
		})
	}

	c.step("the operator is killed while RollingBack", func(_ *testing.T, c *cluster) {
		good, bad := c.serving(primary).Status.CurrentRevision, newSwitchedImage(c, "example.com/scheduler:bad")
		asked := c.editAndGet("imagePullSpec: " + bad.name)
		c.serving(primary)
		image.set(holdSchedulers, true)
		bad.startCrashLoop(c)
		c.killOperatorAt(v1alpha1.StepRollingBack)
		image.set(holdSchedulers, false)
		c.StartOperator(sandbox.OperatorOptions{})
		c.wantRolledBack(asked, good, crashWords)
	})

	c.step("an edit made while the operator is dead supersedes the canary that it left", func(_ *testing.T, c *cluster) {
		image.set(holdCanaries, true)
		c.edit(primary, fmt.Sprintf("{imagePullSpec: %q, kubeSchedulerConfig: {percentageOfNodesToScore: 10}}", image.name))
		c.killOperatorAt(v1alpha1.StepVerifying)
		image.set(holdCanaries, false)
		c.edit(primary, "kubeSchedulerConfig: {percentageOfNodesToScore: 20}")
		c.StartOperator(sandbox.OperatorOptions{})
		c.wantServingPercentage(20)
	})

	c.step("twenty edits in two seconds", func(_ *testing.T, c *cluster) {
		pace := time.NewTicker(100 * time.Millisecond)
		defer pace.Stop()
		for percentage := 31; percentage <= 50; percentage++ {
			<-pace.C
			c.edit(primary, fmt.Sprintf("kubeSchedulerConfig: {percentageOfNodesToScore: %d}", percentage))
		}
		c.wantServingPercentage(50)
	})
}

// killOperatorAt kills the operator once a step has created a pod, and returns the step's revision.
func (c *cluster) killOperatorAt(step v1alpha1.Step) string {
	c.t.Helper()
	revision := c.awaitStep(step)
	selector := roleLabel + "=scheduler," + revisionLabel + "=" + revision
	switch step {
	case v1alpha1.StepVerifying:
		selector = roleLabel + "=canary," + revisionLabel + "=" + revision
	case v1alpha1.StepConfirming:
		selector = roleLabel + "=probe"
	default:
	}
	c.Eventually("a pod with "+selector, func(ctx context.Context) error {
		pods, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err == nil && len(pods.Items) == 0 {
			return errors.New("there is none")
		}
		return err
	})
	c.KillOperator()

	left, err := c.configs().Get(c.t.Context(), primary, metav1.GetOptions{})
	c.must(err)
	if conditionOf(left, "Progressing").Status != "True" {
		c.t.Fatalf("the rollout ended before the operator was killed: %s", left.Status.TaskSummary)
	}
	return revision
}

// wantServingPercentage checks the file that the primary's pods mount, once its rollout has ended.
func (c *cluster) wantServingPercentage(percentage int) {
	c.t.Helper()
	revision := c.serving(primary).Status.CurrentRevision
	c.wantOnlyRevision(revision)
	file := c.Kubectl("get", "configmap", "scheduler-cluster-"+revision, "--namespace", sandbox.SchedulerNamespace, "-o", `jsonpath={.data.config\.yaml}`)
	if want := fmt.Sprintf("percentageOfNodesToScore: %d\n", percentage); !strings.Contains(file, want) {
		c.t.Errorf("the serving file lacks %q:\n%s", want, file)
	}
}
