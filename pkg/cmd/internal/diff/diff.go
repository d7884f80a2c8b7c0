// Package diff is the diff command.
package diff

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
)

var revisionPattern = regexp.MustCompile(`^[0-9a-f]{10}$`)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff [FILE|REVISION] FILE|REVISION",
		Short: "Compare a file or a revision with the scheduler that serves, or with another",
		Long: `Show how two schedulers differ: in their merged configuration, their pod and their settings. With one
argument, show what it would change in the scheduler that serves. With two, show what changes from the
first to the second. Two files need no cluster.

A file's spec is taken to replace the whole spec. Inline private keys are redacted.

As with kubectl diff, the exit code is 0 for no difference, 1 for a difference, and 2 for an error.

REVISION is one that status lists for the config named by --name.
` + load.FileHelp,
		Example: `  kube-scheduler-operator diff examples/bin-packing.yaml
  kube-scheduler-operator diff old.yaml new.yaml
  kube-scheduler-operator diff --name batch 5c1f9a07be 90d3e1c2aa`,
		Args: cobra.RangeArgs(1, 2),
	}
	connection := connect.AddFlags(command)
	var flags load.OfflineFlags
	flags.AddTo(command)
	command.ValidArgsFunction = connection.CompleteRevision(cobra.ShellCompDirectiveDefault)
	connect.CompleteFlag(command, "name", connection.CompleteConfig())
	command.Flag("name").Usage = "the config that a revision or a bare scheduler file belongs to"
	command.Flag("kubernetes-version").Usage = "for two files, the cluster's version (default: the newest known)"

	command.RunE = func(command *cobra.Command, args []string) error {
		offline := len(args) == 2 && !slices.ContainsFunc(args, isRevision)
		env, err := flags.Environment()
		switch {
		case err != nil:
			return err
		case !offline && env.APIServerVersion != nil:
			return exit.Usagef("--kubernetes-version is only for comparing two files; otherwise the cluster's version is used")
		case slices.Equal(args, []string{input.Stdin, input.Stdin}):
			return exit.Usagef("only one of the two files can be standard input")
		}

		var pairs []pair
		files := fileReader{Reader: flags.Reader(command, input.Configs), name: flags.Name}
		if offline {
			pairs, err = pairFiles(files, args[0], args[1], env)
		} else {
			pairs, err = pairInCluster(command.Context(), connection, files, args)
		}
		if err != nil {
			return exit.Trouble(err)
		}
		return printPairs(command.OutOrStdout(), pairs)
	}
	return command
}

// isRevision is false for a file that is named like a revision.
func isRevision(arg string) bool {
	_, err := os.Lstat(arg)
	return err != nil && revisionPattern.MatchString(arg)
}

func printPairs(w io.Writer, pairs []pair) error {
	var text strings.Builder
	for _, p := range pairs {
		changes, err := diffSides(p.name, p.before, p.after)
		if err != nil {
			return exit.Trouble(err)
		}
		text.WriteString(changes)
	}
	if err := printer.Text(w, text.String()); err != nil {
		return exit.Trouble(err)
	}
	if text.Len() > 0 {
		return exit.ErrReported
	}
	return nil
}
