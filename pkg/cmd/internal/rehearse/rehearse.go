// Package rehearse is the hidden command that a rehearsal's pod runs.
package rehearse

import (
	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/inpod"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	return &cobra.Command{
		Use:    inpod.Verb,
		Short:  "Serve the simulated cluster inside a rehearsal's pod",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := inpod.Perform(command.Context(), command.OutOrStdout()); err != nil {
				return exit.ErrReported
			}
			return nil
		},
	}
}
