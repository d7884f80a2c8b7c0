package cmd

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

func newRollbackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback [NAME]",
		Short: "Put an earlier revision's spec back",
		Long: `Put an earlier revision's spec back. NAME defaults to cluster.

Without --to, that is the revision that serves if the latest edit is not in effect, and otherwise the
good one before it. The spec rolls out like any edit. Pods that are already placed do not move.`,
		Example: `  kube-scheduler-operator rollback
  kube-scheduler-operator rollback batch --to 5c1f9a07be --dry-run`,
		Args: cobra.MaximumNArgs(1),
	}
	connection := addConnectionFlags(command)
	to := command.Flags().String("to", "", "the revision to return to, as status lists it")
	dryRun := command.Flags().Bool("dry-run", false, "print the config, redacted, and change nothing")

	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("to") && *to == "" {
			return usageErrorf("--to needs a revision")
		}
		clients, err := connection.clients()
		if err != nil {
			return err
		}
		ctx, stdout := command.Context(), command.OutOrStdout()
		config, err := clients.config(ctx, args)
		if err != nil {
			return err
		}
		target, err := rollbackTarget(config, *to)
		if err != nil {
			return err
		}
		_, spec, err := clients.revision(ctx, config.Name, target)
		if err != nil {
			return err
		}
		// Undoing an edit must neither remove a scheduler nor wake one that was left alone.
		spec.ManagementState = config.Spec.ManagementState
		warnOfSideEffects(command.ErrOrStderr(), &config.Spec, spec)
		if *dryRun {
			printLine(stdout, "# The spec of revision %s. Nothing was changed.", target)
			return printConfig(stdout, &operatorConfig{ObjectMeta: metav1.ObjectMeta{Name: config.Name}, Spec: *spec}, formatYAML)
		}
		return restore(ctx, clients, config, target, spec, stdout)
	}
	return command
}

// rollbackTarget picks the revision to return to. asked may be empty.
func rollbackTarget(config *operatorConfig, asked string) (string, error) {
	status := &config.Status
	var good []string
	if status.CurrentRevision != "" {
		good = append(good, status.CurrentRevision)
	}
	for _, entry := range status.History {
		if rollout.Good(entry.Outcome) && !slices.Contains(good, entry.Revision) {
			good = append(good, entry.Revision)
		}
	}
	switch {
	case len(good) == 0:
		return "", fmt.Errorf("config %s has no good revision to return to; mend its spec instead", config.Name)
	case slices.Contains(good, asked):
		return asked, nil
	case asked != "":
		return "", fmt.Errorf("config %s has no good revision %q; the choices, newest first, are: %s", config.Name, asked, strings.Join(good, ", "))
	case stale(config) || status.RequestedRevision != good[0]:
		return good[0], nil
	case len(good) == 1:
		return "", fmt.Errorf("config %s has no good revision before %s, which is in effect", config.Name, good[0])
	default:
		return good[1], nil
	}
}

// warnOfSideEffects names the settings that are in no revision, and so may have changed since its spec was stored.
func warnOfSideEffects(w io.Writer, live, restored *v1alpha1.KubeSchedulerOperatorConfigSpec) {
	before, after := settingsOf(live), settingsOf(restored)
	for _, field := range slices.Sorted(maps.Keys(before)) {
		if before[field] != after[field] {
			printLine(w, "warning: spec.%s also goes back, from %s to %s", field, before[field], after[field])
		}
	}
	if state := live.ManagementState; state != "" && state != operatorv1alpha1.Managed {
		printLine(w, "warning: spec.managementState stays %s; set it to Managed for the spec to take effect", state)
	}
}

func restore(ctx context.Context, clients *clients, config *operatorConfig, target string, spec *v1alpha1.KubeSchedulerOperatorConfigSpec, w io.Writer) error {
	restored := config.DeepCopy()
	restored.Spec = *spec
	// The resourceVersion that the target was chosen at is the precondition.
	restored, err := clients.configs.Update(ctx, restored, metav1.UpdateOptions{})
	switch {
	case apierrors.IsConflict(err):
		return fmt.Errorf("config %s changed meanwhile, so nothing was written; look at its status, and run rollback again", config.Name)
	case err != nil:
		return clients.failed("updating config "+config.Name, err)
	case restored.Generation != config.Generation:
		printLine(w, "Config %s has the spec of revision %s again. Pods that are already placed do not move.", config.Name, target)
		printLine(w, "Follow it with %s.", commandFor(config, "status --wait"))
	case stale(config) || config.Status.RequestedRevision == target:
		printLine(w, "Config %s already has the spec of revision %s.", config.Name, target)
	default:
		return fmt.Errorf("config %s already has the spec of revision %s; what changed lies outside it, such as a mounted Secret or the cluster's version", config.Name, target)
	}
	return nil
}
