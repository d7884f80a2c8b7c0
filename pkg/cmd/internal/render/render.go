// Package render is the render command.
package render

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "render FILE",
		Short: "Print what the operator would create, without a cluster",
		Long: `Print the objects that the operator would create on plain Kubernetes, or only the merged scheduler
file. Inline private keys are redacted. Nothing is printed for a file with errors.

` + load.FileHelp,
		Example: `  kube-scheduler-operator render examples/second-scheduler.yaml
  kube-scheduler-operator render --config-only examples/bin-packing.yaml`,
		Args: cobra.ExactArgs(1),
	}
	var flags load.OfflineFlags
	flags.AddTo(command)
	configOnly := command.Flags().Bool("config-only", false, "print only the merged scheduler file")
	format := printer.AddFormatFlag(command, printer.FormatYAML, printer.FormatJSON)

	command.RunE = func(command *cobra.Command, args []string) error {
		env, err := flags.Environment()
		if err != nil {
			return err
		}
		verdicts, err := flags.Reader(command, input.Configs).Read(env, args[0])
		if err != nil {
			return err
		}
		documents, err := renderDocuments(verdicts, *configOnly)
		if err != nil {
			return err
		}
		if *format == printer.FormatJSON {
			return printer.DocumentsAsJSON(command.OutOrStdout(), documents, !*configOnly)
		}
		return printer.DocumentsAsYAML(command.OutOrStdout(), documents)
	}
	return command
}

// renderDocuments returns redacted YAML.
func renderDocuments(verdicts []filecheck.Verdict, configOnly bool) ([][]byte, error) {
	var documents [][]byte
	for _, v := range verdicts {
		if configOnly {
			documents = append(documents, []byte(v.Revision.Config))
			continue
		}
		for _, object := range operand.Render(v.Config, v.Revision) {
			document, err := yaml.Marshal(object)
			if err != nil {
				return nil, err
			}
			documents = append(documents, document)
		}
	}
	for i, document := range documents {
		redacted, err := schedconfig.Redact(document)
		if err != nil {
			return nil, err
		}
		documents[i] = redacted
	}
	return documents, nil
}
