// Package rollback is the rollback command.
package rollback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/advice"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// answerLimit is how long a working operator may take to see an edit.
const answerLimit = 5 * time.Second

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback [NAME]",
		Short: "Put an earlier revision's spec back",
		Long: `Put an earlier revision's spec back. NAME defaults to cluster.

If the latest edit is not in effect, this restores the serving revision's spec. Otherwise it restores the
previous good revision, passing over any whose ConfigMap is lost. --to chooses another one. The revision
is approved, so no rehearsal stops it. managementState and rehearsalPolicy keep their values. Placed pods
do not move.`,
		Example: `  kube-scheduler-operator rollback
  kube-scheduler-operator rollback batch --to 5c1f9a07be --dry-run`,
		Args: cobra.MaximumNArgs(1),
	}
	connection := connect.AddFlags(command)
	to := command.Flags().String("to", "", "the revision to return to, as status lists it")
	command.ValidArgsFunction = connection.CompleteConfig()
	connect.CompleteFlag(command, "to", connection.CompleteRevision(cobra.ShellCompDirectiveNoFileComp))
	dryRun := command.Flags().Bool("dry-run", false, "print the config, redacted, and change nothing")

	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("to") && *to == "" {
			return exit.Usagef("--to needs a revision")
		}
		return nil
	}
	command.RunE = connection.WithConfig(func(command *cobra.Command, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig) error {
		ctx, stdout := command.Context(), command.OutOrStdout()
		stored, err := clients.GoodSpecs(ctx, config)
		if err != nil {
			return err
		}
		plan, err := history.PlanRollback(config, *to, stored)
		if errors.Is(err, history.ErrFirstRevision) {
			return fmt.Errorf("%w. %s", err, wayOut(ctx, clients, config))
		} else if err != nil {
			return err
		}
		for _, id := range plan.Lost {
			printer.Line(command.ErrOrStderr(), "warning: revision %s is passed over, because its ConfigMap is lost", id)
		}
		warnOfSideEffects(command.ErrOrStderr(), &config.Spec, plan.Spec)
		written, err := history.AsWritten(plan.Spec)
		switch {
		case err != nil:
			return err
		case *dryRun:
			return printRestored(stdout, config.Name, plan.Revision, written)
		case plan.Futile(config):
			return fmt.Errorf("config %s already has the spec of revision %s; what changed lies outside it, such as a mounted Secret or the cluster's version", config.Name, plan.Revision)
		// A revert in Git may have brought the spec back, and a rehearsal have stopped it.
		case plan.Unchanged && history.Settled(config):
			printer.Line(stdout, "Config %s already has the spec of revision %s.", config.Name, plan.Revision)
			return nil
		default:
			return restore(ctx, clients, config, plan.Revision, written, stdout)
		}
	})
	return command
}

// warnOfSideEffects names the settings that are in no revision, and so may have changed since its spec was stored.
func warnOfSideEffects(w io.Writer, live, restored *v1alpha1.KubeSchedulerOperatorConfigSpec) {
	before, after := revisions.Settings(live), revisions.Settings(restored)
	for _, field := range slices.Sorted(maps.Keys(before)) {
		if before[field] != after[field] {
			printer.Line(w, "warning: spec.%s also goes back, from %s to %s", field, before[field], after[field])
		}
	}
	if state := live.ManagementState; state != "" && state != operatorv1alpha1.Managed {
		printer.Line(w, "warning: spec.managementState stays %s; set it to Managed for the spec to take effect", state)
	}
}

func printRestored(w io.Writer, name, target string, spec map[string]any) error {
	document, err := printer.RedactedYAML(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": names.ConfigKind, "metadata": map[string]string{"name": name}, "spec": spec,
	})
	if err != nil {
		return err
	}
	printer.Line(w, "# The spec of revision %s. Nothing was changed.", target)
	return printer.YAML(w, document)
}

func restore(ctx context.Context, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig, target string, spec map[string]any, w io.Writer) error {
	var restored *v1alpha1.KubeSchedulerOperatorConfig
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		restored, err = replaceSpec(ctx, clients, config, target, spec)
		return err
	})
	if err != nil {
		return clients.Failed("updating config "+config.Name, err)
	}
	printer.Line(w, "Config %s has the spec of revision %s again. Pods that are already placed do not move.", config.Name, target)
	if id := revisionOf(ctx, clients, restored); id != "" && id != target {
		if err := clients.Approve(ctx, config, id); err != nil {
			return err
		}
		printer.Line(w, "That spec now gives revision %s, which is approved: something outside it has changed, such as a mounted Secret or the cluster's version.", id)
	}
	printer.Line(w, "Follow it with %s.", advice.Command(config, "status --wait"))
	return nil
}

// revisionOf asks the operator what a spec that was just written gives, since that depends on Secrets which the user
// may not read. It returns "" if the operator does not say so in time, or the spec is edited again.
func revisionOf(ctx context.Context, clients *connect.Clients, written *v1alpha1.KubeSchedulerOperatorConfig) (id string) {
	// A rollback must work while the operator is down, so no answer is no error.
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, answerLimit, true, func(ctx context.Context) (bool, error) {
		seen, err := clients.Configs.Get(ctx, written.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if seen.Generation == written.Generation && !history.Stale(seen) {
			id = seen.Status.RequestedRevision
		}
		return !history.Stale(seen), nil
	})
	return id
}

// replaceSpec writes the spec and the approval at once. It refuses to overwrite an edit made since config was read.
// A write of the status is no obstacle.
func replaceSpec(ctx context.Context, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig, target string, spec map[string]any) (*v1alpha1.KubeSchedulerOperatorConfig, error) {
	latest, err := clients.Configs.Get(ctx, config.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if latest.UID != config.UID || latest.Generation != config.Generation {
		return nil, errors.New("it was edited meanwhile, so nothing was written; look at its status, and run rollback again")
	}
	// The decoder notes what it could not read under a key that cannot be stored.
	maps.DeleteFunc(latest.Annotations, func(key, _ string) bool { return len(validation.IsQualifiedName(strings.ToLower(key))) > 0 })
	metav1.SetMetaDataAnnotation(&latest.ObjectMeta, v1alpha1.ApprovedRevisionAnnotation, target)
	patch, err := json.Marshal([]map[string]any{
		// The API server takes this as a precondition.
		{"op": "replace", "path": "/metadata/resourceVersion", "value": latest.ResourceVersion},
		{"op": "add", "path": "/spec", "value": spec},
		{"op": "add", "path": "/metadata/annotations", "value": latest.Annotations},
	})
	if err != nil {
		return nil, err
	}
	return clients.Configs.Patch(ctx, config.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
}
