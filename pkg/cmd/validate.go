package cmd

import (
	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/input"
)

func newValidateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check configs, node groups and pod rules as the operator would, without a cluster",
		Long: `Check configs, node groups and pod rules as the operator would, without a cluster. Errors and warnings
go to standard error. The exit code is 1 if there is an error, and 2 for bad usage.

` + fileHelp,
		Example: `  kube-scheduler-operator validate examples/bin-packing.yaml
  kubectl get ksoc -o yaml | kube-scheduler-operator validate --kubernetes-version 1.36.3 -`,
		Args: cobra.MinimumNArgs(1),
	}
	var flags offlineFlags
	flags.addTo(command)
	format := addOutputFlag(command, formatText, formatJSON)

	command.RunE = func(command *cobra.Command, files []string) error {
		env, err := flags.environment()
		if err != nil {
			return err
		}
		var verdicts []verdict
		for _, file := range files {
			configs, assignments, err := input.ReadAll(file, command.InOrStdin(), flags.name)
			if err != nil {
				verdicts = append(verdicts, unreadableFile(file, err)...)
				continue
			}
			verdicts = append(verdicts, judgeConfigs(file, configs, env)...)
			verdicts = append(verdicts, judgeAssignments(file, assignments)...)
		}
		result := reportVerdicts(command.ErrOrStderr(), verdicts)
		if *format == formatJSON {
			if err := printJSON(command.OutOrStdout(), validateOutput{Valid: result == nil, Configs: verdicts}); err != nil {
				return err
			}
			return result
		}
		for _, v := range verdicts {
			if v.Valid {
				printLine(command.OutOrStdout(), "%s: valid", v.source)
			}
		}
		return result
	}
	return command
}

// validateOutput is what validate prints with -o json.
type validateOutput struct {
	Valid   bool      `json:"valid"`
	Configs []verdict `json:"configs"`
}
