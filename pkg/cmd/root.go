// Package cmd is the command line of kube-scheduler-operator.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitTrouble = 2
)

// errReported fails a command that has already said why.
var errReported = errors.New("already reported")

// usageError is a mistake on the command line that only the command itself can see.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// troubleError is a failure of diff, whose exit code 1 means a difference.
type troubleError struct{ error }

func (e troubleError) Unwrap() error { return e.error }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kube-scheduler-operator",
		Short:         "Change how a cluster schedules with one small edit",
		Version:       version.Get(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newOperatorCommand(),
		newValidateCommand(),
		newRenderCommand(),
		newDiffCommand(),
		newStatusCommand(),
		newRollbackCommand(),
		newPendingCommand(),
		newAssignmentsCommand(),
		newManifestsCommand(),
		newRescueCommand(),
		newVersionCommand(),
	)
	return root
}

// Main runs a command line, given without the program's name, and returns its exit code: 1 for a failure,
// 2 for bad usage. SIGINT and SIGTERM cancel the command's context; a second signal ends the process.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read os.Args.
	root.SetIn(interruptibleReader{done: ctx.Done(), reader: stdin})
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	started := false
	noteStart(root, &started)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		printError(stderr, err)
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage || !started {
		printLine(stderr, "Run '%s --help' for usage.", command.CommandPath())
		return exitUsage
	}
	if _, isTrouble := errors.AsType[troubleError](err); isTrouble {
		return exitTrouble
	}
	return exitFailure
}

// noteStart tells cobra's complaints about flags and arguments, which have no type, from a command's errors.
func noteStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	} else if command.HasParent() && !command.Runnable() {
		// cobra would answer a misspelled subcommand of a group with help and exit code 0.
		command.Args = cobra.NoArgs
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	for _, child := range command.Commands() {
		noteStart(child, started)
	}
}

func printError(w io.Writer, err error) {
	prefix := "error: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		printLine(w, "%s%s", prefix, strings.ReplaceAll(line, "\t", "  "))
		prefix = "  "
	}
}

// interruptibleReader lets Ctrl-C end a command that waits for standard input.
type interruptibleReader struct {
	done   <-chan struct{}
	reader io.Reader
}

func (r interruptibleReader) Read(p []byte) (int, error) {
	var (
		n        int
		err      error
		buffer   = make([]byte, len(p))
		finished = make(chan struct{})
	)
	go func() {
		n, err = r.reader.Read(buffer)
		close(finished)
	}()
	select {
	case <-finished:
		return copy(p, buffer[:n]), err
	case <-r.done:
		return 0, errors.New("interrupted")
	}
}
