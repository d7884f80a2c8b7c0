// Package validate is the validate command.
package validate

import (
	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check configs, node groups and pod rules as the operator would, without a cluster",
		Long: `Check configs, node groups and pod rules as the operator would, without a cluster. Errors and warnings
go to standard error. All files are one input, whose objects are also checked against one another.
The exit code is 1 if there is an error, or with --strict a warning, and 2 for bad usage.

` + load.FileHelp,
		Example: `  kube-scheduler-operator validate examples/bin-packing.yaml
  kube-scheduler-operator validate --strict clusters/production/
  kubectl get ksoc -o yaml | kube-scheduler-operator validate --kubernetes-version 1.36.3 -`,
		Args: cobra.MinimumNArgs(1),
	}
	var flags load.OfflineFlags
	flags.AddTo(command)
	format := printer.AddFormatFlag(command, printer.FormatText, printer.FormatJSON)

	command.RunE = func(command *cobra.Command, files []string) error {
		env, err := flags.Environment()
		if err != nil {
			return err
		}
		reader := flags.Reader(command, input.Anything)
		verdicts := reader.Check(env, files...)
		result := reader.Report(verdicts)
		if *format == printer.FormatJSON {
			if err := printer.JSON(command.OutOrStdout(), validateOutput{Valid: result == nil, Configs: verdicts}); err != nil {
				return err
			}
			return result
		}
		for _, v := range verdicts {
			if v.Valid {
				printer.Line(command.OutOrStdout(), "%s: valid", v.Source)
			}
		}
		return result
	}
	return command
}

// validateOutput is what validate prints with -o json.
type validateOutput struct {
	Valid   bool                `json:"valid"`
	Configs []filecheck.Verdict `json:"configs"`
}
