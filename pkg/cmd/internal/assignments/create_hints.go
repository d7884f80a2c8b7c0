package assignments

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
)

// hintsFor says why a new rule may not do what was meant. What the user may not read gives no hint.
func hintsFor(ctx context.Context, c *connect.Clients, object input.Object) []string {
	var hints []string
	var tolerations []corev1.Toleration
	switch rule := object.(type) {
	case *podRule:
		tolerations = rule.Spec.Scheduling.Tolerations
		if namespace, err := c.Kube.CoreV1().Namespaces().Get(ctx, rule.Namespace, metav1.GetOptions{}); err == nil {
			hints = namespaceHints(namespace)
		}
	case *clusterRule:
		tolerations = rule.Spec.Scheduling.Tolerations
		optedIn := metav1.ListOptions{LabelSelector: v1alpha1.NamespaceEnabledLabel + ",!" + v1alpha1.NamespaceIgnoreLabel}
		if list, err := c.Kube.CoreV1().Namespaces().List(ctx, optedIn); err == nil && len(list.Items) == 0 {
			hints = append(hints, "no namespace has opted in to rules; run: "+optInCommand("NAME"))
		}
	}
	if len(tolerations) > 0 {
		if groups, err := c.Groups(ctx); err == nil {
			hints = append(hints, missingAssignments(tolerations, groups)...)
		}
	}
	return hints
}

func namespaceHints(namespace *corev1.Namespace) []string {
	switch has := labels.Set(namespace.Labels).Has; {
	case slices.Contains(rules.ExemptNamespaces(), namespace.Name):
		return []string{fmt.Sprintf("rules never apply in namespace %s, so that no scheduler depends on them", namespace.Name)}
	case has(v1alpha1.NamespaceIgnoreLabel):
		return []string{fmt.Sprintf("rules do not apply while namespace %s has the label %s", namespace.Name, v1alpha1.NamespaceIgnoreLabel)}
	case !has(v1alpha1.NamespaceEnabledLabel):
		return []string{fmt.Sprintf("namespace %s has not opted in to rules; run: %s", namespace.Name, optInCommand(namespace.Name))}
	}
	return nil
}

func optInCommand(namespace string) string {
	return fmt.Sprintf("kubectl label namespace %s %s=true", namespace, v1alpha1.NamespaceEnabledLabel)
}

func missingAssignments(tolerations []corev1.Toleration, groups []*nodeGroup) []string {
	var hints []string
	for _, t := range tolerations {
		name := strings.TrimPrefix(t.Key, v1alpha1.GroupKeyPrefix)
		if !slices.ContainsFunc(groups, func(g *nodeGroup) bool { return g.Name == name && assignmentNamed(&g.Spec, t.Value) != nil }) {
			hints = append(hints, fmt.Sprintf("there is no assignment %s/%s yet; pods that require it stay Pending", name, t.Value))
		}
	}
	return hints
}
