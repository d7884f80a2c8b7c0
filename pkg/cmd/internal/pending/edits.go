package pending

import (
	"context"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/advice"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// readableConfigs never fails, since the view role in one namespace is enough for the rest of the command.
func readableConfigs(ctx context.Context, c *connect.Clients, warnings io.Writer) []v1alpha1.KubeSchedulerOperatorConfig {
	configs, err := c.ListConfigs(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		printer.Line(warnings, "warning: it is not known whether an edit is why these pods are pending: %v", err)
	}
	return configs
}

// blameEdits returns a paragraph about each edit or rule that the operator has found to strand some of the pods,
// or could not check.
func blameEdits(pods []visibility.PendingWorkload, configs []v1alpha1.KubeSchedulerOperatorConfig) (lines []string) {
	owners, schedulers := sets.New[string](), sets.New[string]()
	for i := range pods {
		// No revision would place a gated pod, whatever becomes of its owner's other pods.
		if pods[i].State != visibility.StateGated {
			owners.Insert(podinfo.OwnerOf(&pods[i]))
			schedulers.Insert(pods[i].LocalQueueName)
		}
	}
	for i := range configs {
		config := &configs[i]
		unlisted := func(entry v1alpha1.StrandedWorkload) bool { return !owners.Has(entry.Owner) }
		stranded, sent := slices.DeleteFunc(history.Stranded(config), unlisted), slices.DeleteFunc(history.Sent(config), unlisted)
		if len(sent) > 0 {
			lines = append(lines, "", fmt.Sprintf("Cause: a pod rule that sends pods to config %s.", config.Name), advice.Sent(sent))
		}
		if len(stranded) > 0 {
			lines = append(lines, "", fmt.Sprintf("Cause: an edit of config %s.", config.Name), advice.Stranding(config, stranded))
		} else if why := history.StrandingUnknown(config); why != "" && schedulers.HasAny(slices.Concat(config.Status.Profiles, config.Status.Rollout.DroppedProfiles)...) {
			lines = append(lines, "", fmt.Sprintf("Unknown: whether an edit of config %s is the cause.", config.Name), why)
		}
	}
	return lines
}
