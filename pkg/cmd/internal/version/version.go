// Package version is the version command.
package version

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: `  kube-scheduler-operator version -o json`,
		Args:    cobra.NoArgs,
	}
	format := printer.AddFormatFlag(command, printer.FormatText, printer.FormatJSON)
	command.RunE = func(command *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *format == printer.FormatJSON {
			return printer.JSON(command.OutOrStdout(), map[string]string{"version": version.Get(), "go": runtime.Version(), "platform": platform})
		}
		_, err := fmt.Fprintf(command.OutOrStdout(), "%s %s (%s, %s)\n", command.Root().Name(), version.Get(), runtime.Version(), platform)
		return err
	}
	return command
}
