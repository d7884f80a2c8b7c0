// Package approve is the approve command.
package approve

import (
	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/advice"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "approve [NAME]",
		Short: "Let an edit through that its rehearsal has held or rejected",
		Long: `Let an edit through that its rehearsal has held or rejected. NAME defaults to cluster.

This approves the revision that the config asks for now, and no later edit. The revision must still pass
its canary. To approve from Git, set the annotation that this command writes:

  ` + v1alpha1.ApprovedRevisionAnnotation + `: "REVISION"`,
		Example: `  kube-scheduler-operator approve && kube-scheduler-operator status --wait
  kube-scheduler-operator approve batch --revision 5c1f9a07be`,
		Args: cobra.MaximumNArgs(1),
	}
	connection := connect.AddFlags(command)
	command.ValidArgsFunction = connection.CompleteConfig()
	expected := command.Flags().String("revision", "", "fail unless the config still asks for this revision")
	connect.CompleteFlag(command, "revision", cobra.NoFileCompletions)

	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("revision") && *expected == "" {
			return exit.Usagef("--revision must not be empty")
		}
		return nil
	}
	command.RunE = connection.WithConfig(func(command *cobra.Command, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig) error {
		if err := history.CheckApproval(config, *expected); err != nil {
			return err
		}
		id, stdout := config.Status.RequestedRevision, command.OutOrStdout()
		if history.Settled(config) && !history.StoppedByRehearsal(config) {
			printer.Line(stdout, "Revision %s of config %s is rolled out already, and needs no approval.", id, config.Name)
			return nil
		}
		if err := clients.Approve(command.Context(), config, id); err != nil {
			return err
		}
		if result := history.Rehearsal(config); result != nil && result.Verdict != v1alpha1.RehearsalSafe {
			printer.Line(command.ErrOrStderr(), "warning: revision %s: %s", id, result.Message)
		}
		printer.Line(stdout, "Revision %s of config %s is approved. Later edits are rehearsed as usual.", id, config.Name)
		printer.Line(stdout, "Follow it with %s.", advice.Command(config, "status --wait"))
		return nil
	})
	return command
}
