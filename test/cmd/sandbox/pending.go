package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// enableVisibility patches, so that the setting outlasts a kubectl apply of an example.
func enableVisibility(ctx context.Context, cluster *sandbox.Cluster) error {
	const patch = `{"spec":{"pendingWorkloadsAPI":"Enabled"}}`
	fmt.Printf("\n$ kubectl patch ksoc %s --type=merge -p '%s'\n", primary, patch)
	if _, err := cluster.Kubectl(ctx, "patch", "ksoc", primary, "--type=merge", "-p", patch); err != nil {
		return err
	}
	return sandbox.Poll(ctx, func(ctx context.Context) error {
		_, err := cluster.Client.VisibilityV1alpha1().ClusterQueues().List(ctx, metav1.ListOptions{})
		return err
	})
}

func showPending(ctx context.Context, cluster *sandbox.Cluster) error {
	if err := enableVisibility(ctx, cluster); err != nil {
		return err
	}
	fmt.Println("Creating a pod that is too large, and one that misspells its scheduler's name")
	large, misspelled := sandbox.Pod("too-large", "1000", "1Gi"), sandbox.Pod("misspelled", "500m", "1Gi")
	misspelled.Spec.SchedulerName = "default-schedular"
	for state, pod := range map[visibility.State]*corev1.Pod{visibility.StateUnschedulable: large, visibility.StateNoKnownScheduler: misspelled} {
		if err := createPending(ctx, cluster, pod, state); err != nil {
			return err
		}
	}
	for _, command := range []string{"pending", "pending --why"} {
		result, err := cluster.RunCLI(ctx, strings.Fields(command)...)
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			return fmt.Errorf("%s: %s", command, result.Stderr)
		}
		fmt.Printf("\n$ kube-scheduler-operator %s\n%s", command, result.Stdout)
	}
	return nil
}

func createPending(ctx context.Context, cluster *sandbox.Cluster, pod *corev1.Pod, state visibility.State) error {
	pod, err := cluster.Kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return sandbox.Poll(ctx, func(ctx context.Context) error {
		queue, err := cluster.Client.VisibilityV1alpha1().ClusterQueues().Get(ctx, pod.Spec.SchedulerName, metav1.GetOptions{})
		if err == nil && queue.Status.States[state] == 0 {
			return fmt.Errorf("pod %s is not yet %s", pod.Name, state)
		}
		return err
	})
}
