package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const mistake = "docs/keep-off-gpu.yaml"

func demo(ctx context.Context, cluster *sandbox.Cluster) error {
	root, err := sandbox.Root()
	if err != nil {
		return err
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	for _, scene := range []mode{recommendEdit, applyEdit, applyMistake} {
		if err := scene(ctx, cluster); err != nil {
			return err
		}
	}
	return nil
}

func recommended(cluster *sandbox.Cluster) string { return filepath.Join(cluster.Dir, "cluster.yaml") }

func recommendEdit(ctx context.Context, cluster *sandbox.Cluster) error {
	const firstLines = 16
	fmt.Printf("\n$ kube-scheduler-operator recommend --write cluster.yaml | head -n %d\n", firstLines)
	// Without the last flag, the command would download the scheduler that the sandbox has already.
	return show(ctx, cluster, -firstLines, 0, "recommend", "--write", recommended(cluster), "--scheduler-binary", filepath.Join(cluster.BinDir, "kube-scheduler"))
}

func applyEdit(ctx context.Context, cluster *sandbox.Cluster) error {
	fmt.Println()
	if err := applyAndWait(ctx, cluster, recommended(cluster), 2, 0); err != nil {
		return err
	}
	if err := cluster.RestartWorkloads(ctx); err != nil {
		return err
	}
	if err := cluster.AwaitWorkloads(ctx); err != nil {
		return err
	}
	now, err := takeStock(ctx, cluster)
	if err == nil {
		fmt.Printf("# After a real restart of every workload, %d nodes are in use.\n", now.nodesUsed)
	}
	return err
}

func applyMistake(ctx context.Context, cluster *sandbox.Cluster) error {
	fmt.Println("\n# A plausible mistake: keep pods off the GPU nodes, forgetting those that must run there.")
	if err := applyAndWait(ctx, cluster, mistake, 1, 1); err != nil {
		return err
	}
	config, err := cluster.AwaitConfig(ctx, primary, "Degraded=True/RehearsalFailed", "Active=True")
	if err != nil {
		return err
	}
	now, err := takeStock(ctx, cluster)
	if err == nil {
		fmt.Printf("# Revision %s still serves: %d pods run, and %d are pending.\n", config.Status.CurrentRevision, now.running, now.pending)
	}
	return err
}

func applyAndWait(ctx context.Context, cluster *sandbox.Cluster, file string, lastLines, exitCode int) error {
	fmt.Printf("$ kubectl apply -f %s >/dev/null\n", filepath.Base(file))
	if err := cluster.Apply(ctx, file); err != nil {
		return err
	}
	fmt.Printf("$ kube-scheduler-operator status --wait | tail -n %d\n", lastLines)
	return show(ctx, cluster, lastLines, exitCode, "status", "--wait")
}

// stock counts the workloads' pods, and the nodes in use as a preview does.
type stock struct{ running, pending, nodesUsed int }

func takeStock(ctx context.Context, cluster *sandbox.Cluster) (s stock, err error) {
	pods, err := cluster.Kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return s, err
	}
	used := sets.New[string]()
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); pod.Spec.NodeName != "" && owner != nil && owner.Kind != "DaemonSet" {
			used.Insert(pod.Spec.NodeName)
		}
		switch {
		case pod.Namespace == sandbox.SchedulerNamespace:
		case pod.Status.Phase == corev1.PodRunning:
			s.running++
		case pod.Status.Phase == corev1.PodPending:
			s.pending++
		}
	}
	s.nodesUsed = used.Len()
	return s, nil
}
