//go:build bench

package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/figures"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestFiguresOfALargeRehearsal(t *testing.T) {
	const nodes, workloads, replicas = 1000, 1500, 10
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: sandbox.ControlPlane(1)})
	c.addRunningWorkloads(nodes, workloads, replicas)
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "{replicas: 1, rehearsalPolicy: Skip}")
	c.serving(primary)

	var times []time.Duration
	for round := range 3 {
		spec := strings.Replace(keepOffSpare, "profiles:", fmt.Sprintf("parallelism: %d, profiles:", 16+round), 1)
		start := time.Now()
		c.must(differs(1, c.wantRehearsalRejects(spec, fmt.Sprint("service-", workloads-1)).Status.Rehearsal.HarmedWorkloads))
		times = append(times, time.Since(start))
		c.awaitNoRehearsal()
	}
	figures.Report(fmt.Sprintf("saved to rejected, with %d nodes and %d pods in %d workloads", nodes, workloads*replicas, workloads), "%s", figures.Spread(times))

	times = nil
	for round := range 3 {
		// Every workload but the last could use that node, so each is asked about.
		spec := avoiding(fmt.Sprint("avoided-", round), "")
		c.Kubectl("label", "node", previews.Node(1+round).Name, fmt.Sprint("avoided-", round, "=yes"))
		start := time.Now()
		c.must(c.replaceSpec(primary, spec))
		c.commandSays("status --wait", 0, "found no harm to 15,003 pods in 1,503 workloads", "is in effect for new pods")
		status := c.awaitConfirmed().Status
		if status.Rehearsal.Verdict != v1alpha1.RehearsalSafe || status.History[0].Unproven {
			t.Errorf("the rehearsal is %+v, and the history starts with %+v", status.Rehearsal, status.History[0])
		}
		times = append(times, status.History[0].FinishedAt.Sub(start))
	}
	figures.Report("a harmless addedAffinity saved to confirmed as Safe, in the same cluster", "%s", figures.Spread(times))
}

// addRunningWorkloads adds nodes without a kubelet, and ReplicaSets whose pods are on them. The last one selects the first node, by the label spare.
func (c *cluster) addRunningWorkloads(nodes, workloads int, replicas int32) {
	c.inBulk(nodes, func(ctx context.Context, i int) error {
		node := previews.Node(i)
		// These nodes have no kubelet, and without the label no rehearsal's pod goes there.
		delete(node.Labels, "kubernetes.io/os")
		if i == 0 {
			node.Labels["spare"] = "yes"
		}
		node, err := c.Kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
		if err == nil {
			node.Spec.Taints = nil // Admission has tainted it as not ready.
			_, err = c.Kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		}
		return err
	})
	for i := range 50 {
		c.CreateNamespace(previews.ReplicaSet(i, 0).Namespace)
	}

	// The controller would create pods of its own before ours are there.
	c.must(c.SignalControllerManager(syscall.SIGSTOP))
	c.inBulk(workloads, func(ctx context.Context, w int) error {
		set, last := previews.ReplicaSet(w, replicas), w == workloads-1
		set.OwnerReferences = nil
		if last {
			set.Spec.Template.Spec.NodeSelector = map[string]string{"spare": "yes"}
		}
		set, err := c.Kube.AppsV1().ReplicaSets(set.Namespace).Create(ctx, set, metav1.CreateOptions{})
		for i := 0; err == nil && i < int(replicas); i++ {
			node := (w*int(replicas) + i) % nodes
			if last {
				node = 0
			}
			set.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
			_, err = c.Kube.CoreV1().Pods(set.Namespace).Create(ctx, previews.Pod(set, i, previews.Node(node).Name), metav1.CreateOptions{})
		}
		return err
	})
	c.must(c.SignalControllerManager(syscall.SIGCONT))
	c.Eventually("the controller to count the pods", func(ctx context.Context) error {
		<-time.After(2 * time.Second)
		counted, err := c.Kube.AppsV1().ReplicaSets("").List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return err
		}
		return differs(workloads, len(slices.DeleteFunc(counted.Items, func(set appsv1.ReplicaSet) bool { return set.Status.Replicas != replicas })))
	})
}
