package rollback

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// wayOut says how to undo a config's first revision. The rules go first, since pods that they send would wait for ever.
func wayOut(ctx context.Context, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig) string {
	if config.Name == v1alpha1.PrimaryName {
		return "To return to the default settings, remove preset and kubeSchedulerConfig from its spec"
	}
	const mostNamed = 5
	first := "take its profiles out of the schedulerName of any pod rule and any workload"
	if rules := sendingRules(ctx, clients, config.Status.Profiles); len(rules) > 0 {
		first = "delete " + wording.FirstFew(rules, mostNamed) + ", or take schedulerName out of what they set, and out of any workload that names its profiles"
	}
	return fmt.Sprintf("To undo it, %s. Then delete the pods that wait for it, so that they are created anew, and run: kubectl delete ksoc %s", first, config.Name)
}

// sendingRules names those that the user may list.
func sendingRules(ctx context.Context, clients *connect.Clients, profiles []string) (names []string) {
	if list, err := clients.Assignments.ClusterPodAssignmentRules().List(ctx, metav1.ListOptions{}); err == nil {
		for _, rule := range list.Items {
			if slices.Contains(profiles, rule.Spec.Scheduling.SchedulerName) {
				names = append(names, "ClusterPodAssignmentRule "+rule.Name)
			}
		}
	}
	if list, err := clients.Assignments.PodAssignmentRules(metav1.NamespaceAll).List(ctx, metav1.ListOptions{}); err == nil {
		for _, rule := range list.Items {
			if slices.Contains(profiles, rule.Spec.Scheduling.SchedulerName) {
				names = append(names, "PodAssignmentRule "+rule.Namespace+"/"+rule.Name)
			}
		}
	}
	return names
}
