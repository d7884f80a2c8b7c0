// Package convert is the convert command.
package convert

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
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
An inline private key is printed as it is. If one file has several alternatives for a config, each is printed
under a comment that says where it came from.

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
		return convert(command, verdicts, env)
	}
	return command
}

func convert(command *cobra.Command, verdicts []filecheck.Verdict, env revisions.Environment) error {
	alternatives := map[string][]filecheck.Verdict{}
	for _, v := range verdicts {
		if others := alternatives[v.Name]; len(others) > 0 && others[0].File != v.File {
			return fmt.Errorf("%s and %s would both be the config %s; convert them one at a time, with --name", others[0].Source, v.Source, v.Name)
		}
		alternatives[v.Name] = append(alternatives[v.Name], v)
	}
	var documents [][]byte
	for _, v := range verdicts {
		if err := command.Context().Err(); err != nil {
			return fmt.Errorf("interrupted: %w", err)
		}
		document, err := input.Encode(v.Config, revisions.Smallest(v.Config, v.Revision, env))
		if err != nil {
			return err
		}
		var heading bytes.Buffer
		if all := alternatives[v.Name]; len(all) > 1 {
			printer.Line(&heading, "# From %s. Keep only one config named %s.", v.Source, v.Name)
			if v.Source == all[0].Source {
				printer.Line(command.ErrOrStderr(), "warning: %d alternatives for config %s are printed; keep one, since the last would replace the others", len(all), v.Name)
			}
		}
		documents = append(documents, append(heading.Bytes(), document...))
	}
	return printer.DocumentsAsYAML(command.OutOrStdout(), documents)
}
