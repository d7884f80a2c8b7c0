package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// printUsage puts the examples and a command's own flags before the many that all connecting commands share.
// It is no template, for whose sake the linker would keep every exported method.
func printUsage(command *cobra.Command) error {
	var text strings.Builder
	section := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(&text, "%s:\n%s\n\n", heading, strings.TrimRight(body, "\n"))
		}
	}
	usage := command.UseLine()
	if command.HasAvailableSubCommands() {
		usage = command.CommandPath() + " COMMAND"
	}
	section("Usage", "  "+usage)
	section("Examples", strings.ReplaceAll(command.Example, names.OperatorName+" ", command.Root().DisplayName()+" "))

	for _, group := range append(command.Groups(), &cobra.Group{Title: "Commands"}) {
		var list strings.Builder
		for _, child := range command.Commands() {
			if child.GroupID == group.ID && (child.IsAvailableCommand() || child.Name() == "help") {
				fmt.Fprintf(&list, "  %-*s %s\n", child.NamePadding(), child.Name(), child.Short)
			}
		}
		section(group.Title, list.String())
	}

	own, connection := pflag.NewFlagSet("own", pflag.ContinueOnError), pflag.NewFlagSet("connection", pflag.ContinueOnError)
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if connect.IsConnectionFlag(flag) {
			connection.AddFlag(flag)
		} else {
			own.AddFlag(flag)
		}
	})
	section("Flags", own.FlagUsages())
	section("Connection Flags", connection.FlagUsages())
	_, err := fmt.Fprintln(command.OutOrStderr(), strings.TrimRight(text.String(), "\n"))
	return err
}
