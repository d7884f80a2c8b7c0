package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	example = "examples/bin-packing.yaml"
	batch   = 16
)

func demo(ctx context.Context, cluster *sandbox.Cluster) error {
	before, err := scheduleBatch(ctx, cluster, "before")
	if err != nil {
		return err
	}

	root, err := sandbox.Root()
	if err != nil {
		return err
	}
	edit, err := os.ReadFile(filepath.Join(root, example))
	if err != nil {
		return err
	}
	fmt.Printf("\n$ kubectl apply -f %s\n%s\n", example, edit)
	if err := cluster.Apply(ctx, example); err != nil {
		return err
	}
	if err := awaitInEffect(ctx, cluster); err != nil {
		return err
	}

	after, err := scheduleBatch(ctx, cluster, "after")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tPODS BEFORE\tPODS AFTER")
	bar := func(pods int) string {
		return strings.TrimRight(fmt.Sprintf("%2d %s", pods, strings.Repeat("#", pods)), " ")
	}
	for _, node := range sandbox.Workers(workers) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", node.Name, bar(before[node.Name]), bar(after[node.Name]))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return showPending(ctx, cluster)
}

// scheduleBatch returns how many pods each node got. It then deletes them, so that every batch meets empty nodes.
func scheduleBatch(ctx context.Context, cluster *sandbox.Cluster, name string) (map[string]int, error) {
	fmt.Printf("Scheduling %d pods of half a CPU each on empty workers\n", batch)
	pods := cluster.Kube.CoreV1().Pods(metav1.NamespaceDefault)
	podName := func(i int) string { return fmt.Sprint(name, "-", i) }
	for i := range batch {
		if _, err := pods.Create(ctx, sandbox.Pod(podName(i), "500m", "1Gi"), metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	perNode := map[string]int{}
	for i := range batch {
		node, err := cluster.AwaitBound(ctx, metav1.NamespaceDefault, podName(i))
		if err != nil {
			return nil, err
		}
		perNode[node]++
	}
	return perNode, pods.DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{})
}
