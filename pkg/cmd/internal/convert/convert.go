// Package convert is the convert command.
package convert

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert FILE...",
		Short: "Print the smallest config that has the same effect as a file",
		Long: `Print the smallest KubeSchedulerOperatorConfig that has the same effect as a file, ready to apply. It uses
a preset where that is shorter, and keeps the image, feature gates and log level that stand beside the file.
An inline private key is printed as it is.

` + load.FileHelp,
		Example: `  kube-scheduler-operator convert /etc/kubernetes/scheduler-config.yaml > cluster.yaml
  kube-scheduler-operator convert controlplane.yaml | kubectl apply -f -
  kube-scheduler-operator convert --name batch --image registry.example.com/scheduler:v2 scheduler.yaml`,
		Args: cobra.MinimumNArgs(1),
	}
	var flags load.OfflineFlags
	flags.AddTo(command)

	command.RunE = func(command *cobra.Command, paths []string) error {
		env, err := flags.Environment()
		if err != nil {
			return err
		}
		verdicts, err := flags.Reader(command, input.Configs).Read(env, paths...)
		if err != nil {
			return err
		}
		var documents [][]byte
		sources := map[string]string{}
		for _, v := range verdicts {
			if other, taken := sources[v.Name]; taken {
				return fmt.Errorf("%s and %s would both be the config %s; convert them one at a time, with --name", other, v.Source, v.Name)
			}
			if err := command.Context().Err(); err != nil {
				return fmt.Errorf("interrupted: %w", err)
			}
			document, err := input.Encode(v.Config, revisions.Smallest(v.Config, v.Revision, env))
			if err != nil {
				return err
			}
			documents, sources[v.Name] = append(documents, document), v.Source
		}
		return printer.DocumentsAsYAML(command.OutOrStdout(), documents)
	}
	return command
}
