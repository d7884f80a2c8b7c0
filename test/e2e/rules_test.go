package e2e_test

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// checkPodRule has the API server call the pod webhook through the operator's Service.
func checkPodRule(c *cluster) {
	const rule = `apiVersion: assignments.kube-valet.io/v1alpha1
kind: PodAssignmentRule
metadata: {name: linux}
spec: {scheduling: {nodeSelector: {kubernetes.io/os: linux}}}
`
	namespace := c.newNamespace()
	c.kubectl("label", "namespace", namespace, "kube-valet.io/enabled=true")
	_, err := c.command(rule, "kubectl", "create", "--namespace", namespace, "--filename", "-")
	c.must(err)

	c.eventually("a pod to get the rule", func(ctx context.Context) error {
		pod, err := c.kube.CoreV1().Pods(namespace).Create(ctx, idlePod(corev1.DefaultSchedulerName), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		// The cluster may have rules of its own, which come later.
		if applied := pod.Annotations["assignments.kube-valet.io/applied-rules"]; !strings.HasPrefix(applied, "par/linux") || len(pod.Spec.NodeSelector) == 0 {
			return fmt.Errorf("it has the rules %q and the selector %v", applied, pod.Spec.NodeSelector)
		}
		return nil
	})
	c.kubectl("delete", "par", "linux", "--namespace", namespace)
}
