//go:build bench

package preview_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/figures"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// docs/performance.md has the method.

func TestFiguresOfTheShop(t *testing.T) {
	edits, err := previews.Edits()
	if err != nil {
		t.Fatal(err)
	}
	var packing, all []time.Duration
	for range 11 {
		packing = append(packing, measure(t, shop, "testdata/edits/bin-packing.yaml").took)
	}
	for _, edit := range edits {
		all = append(all, measure(t, shop, edit.Path).took)
	}
	figures.Report("preview of the shop", "bin packing %s; each edit once %s", figures.Spread(packing), figures.Spread(all))
}

func TestFiguresAgainstARealControlPlane(t *testing.T) {
	var nodes []*corev1.Node
	var pods []*corev1.Pod
	for i := range 100 {
		nodes = append(nodes, previews.Node(i))
	}
	for i := range 1500 {
		pods = append(pods, sandbox.Pod(fmt.Sprint("pod-", i), "250m", "512Mi"))
	}
	snapshot := writeList(t, func(add func(object)) {
		for _, n := range nodes {
			add(n)
		}
		for _, p := range pods {
			p.APIVersion, p.Kind = "v1", "Pod"
			add(p)
		}
	})
	var simulated, actual []time.Duration
	for range 3 {
		m := measure(t, snapshot, edit(t, "{}"), "--scenario=repack")
		if unplaced := m.report.Baseline.Placement.UnplacedPods + m.report.Candidates[0].Placement.UnplacedPods; unplaced > 0 {
			t.Fatalf("%d pods were not placed", unplaced)
		}
		simulated, actual = append(simulated, m.took), append(actual, placeForReal(t, nodes, pods))
	}
	figures.Report("1,500 pods on 100 nodes", "twice in a preview %s; once on a fresh control plane %s; %.1f times faster for each placing",
		figures.Spread(simulated), figures.Spread(actual), 2*figures.Median(actual).Seconds()/figures.Median(simulated).Seconds())
}

func placeForReal(t *testing.T, nodes []*corev1.Node, pods []*corev1.Pod) time.Duration {
	start, ctx := time.Now(), t.Context()
	c, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Stop() }()
	check := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}
	check(c.StartStockScheduler("--kube-api-qps=100000", "--kube-api-burst=100000", "--leader-elect=false"))
	workqueue.ParallelizeUntil(ctx, 16, len(nodes), func(i int) {
		node, err := c.Kube.CoreV1().Nodes().Create(ctx, nodes[i], metav1.CreateOptions{})
		if check(err); err == nil && len(node.Spec.Taints) > 0 {
			node.Spec.Taints = nil
			_, err = c.Kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
			check(err)
		}
	})
	workqueue.ParallelizeUntil(ctx, 16, len(pods), func(i int) {
		_, err := c.Kube.CoreV1().Pods(pods[i].Namespace).Create(ctx, pods[i], metav1.CreateOptions{})
		check(err)
	})
	check(sandbox.Poll(ctx, func(ctx context.Context) error {
		left, err := c.Kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=", ResourceVersion: "0"})
		if err == nil && len(left.Items) > 0 {
			return fmt.Errorf("%d pods are left", len(left.Items))
		}
		return err
	}))
	return time.Since(start)
}

func TestFiguresOfTheTrace(t *testing.T) {
	dir := os.Getenv("TRACE")
	if dir == "" {
		t.Skip("NOT MEASURED: set TRACE to a folder with the files of Alibaba's cluster-trace-gpu-v2023")
	}
	m := measure(t, writeTrace(t, dir), "../../examples/bin-packing.yaml", "../../examples/gpu-packing.yaml", "--scenario=repack")
	figures.Report("our share of the CPU time on the trace", "%.1f%%, of three repacks in %.0f s", 100*m.ourShare, m.took.Seconds())
	for _, forecast := range append([]previews.Forecast{m.report.Baseline}, m.report.Candidates...) {
		p := forecast.Placement
		figures.Report("the trace under "+forecast.File, "%d nodes used, %d pods unplaced, free by GPUs a node %+v", p.NodesUsed, p.UnplacedPods, p.GPUNodes)
	}
}
