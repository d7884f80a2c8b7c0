package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const (
	formatText = "text"
	formatJSON = "json"
	formatYAML = "yaml"
)

// outputFlag is -o, which takes one of a few formats.
type outputFlag struct {
	format  string
	allowed []string
}

// addOutputFlag gives a command -o, and returns where the choice will be. The first format is the default.
func addOutputFlag(command *cobra.Command, formats ...string) *string {
	flag := &outputFlag{format: formats[0], allowed: formats}
	command.Flags().VarP(flag, "output", "o", "output format: "+strings.Join(formats, " or "))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return &flag.format
}

func (f *outputFlag) String() string { return f.format }

func (f *outputFlag) Type() string { return "format" }

func (f *outputFlag) Set(format string) error {
	if !slices.Contains(f.allowed, format) {
		return fmt.Errorf("must be %s", strings.Join(f.allowed, " or "))
	}
	f.format = format
	return nil
}
