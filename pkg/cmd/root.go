// Package cmd is the command line of kube-scheduler-operator.
package cmd

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/approve"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/assignments"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/bootstrap"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/convert"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/diff"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/explain"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/manifests"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/operator"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/pending"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/preview"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/recommend"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/rehearse"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/render"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/rescue"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/rollback"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/snapshot"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/status"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/validate"
	versioncmd "github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/version"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kube-scheduler-operator",
		Short: "Change how a cluster schedules with one small edit",
		Example: `  kube-scheduler-operator preview edit.yaml
  kubectl apply -f edit.yaml && kube-scheduler-operator status --wait`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: version.Program()},
		Version:       version.Get(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetUsageFunc(printUsage)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Before an edit", recommend.NewCommand(), preview.NewCommand(), validate.NewCommand(), diff.NewCommand(), render.NewCommand(), convert.NewCommand(), snapshot.NewCommand())
	group("After an edit", status.NewCommand(), approve.NewCommand(), rollback.NewCommand())
	group("Pods and nodes", pending.NewCommand(), explain.NewCommand(), drill.NewCommand(), assignments.NewCommand())
	group("The operator", manifests.NewCommand(), bootstrap.NewCommand(), rescue.NewCommand(), operator.NewCommand(), rehearse.NewCommand())
	root.AddCommand(versioncmd.NewCommand())
	return root
}

// Main runs a command line, given without the program's name, and returns its exit code: 1 for a failure,
// 2 for bad usage. SIGINT, SIGTERM and SIGHUP cancel the command's context. After that, SIGINT or SIGTERM ends the process.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx := context.Background()
	// A terminal that closes may send SIGHUP twice, so it stays caught. Under nohup it must stay ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		var release context.CancelFunc
		ctx, release = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer release()
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	if version.CompletesForKubectl() {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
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
	if !errors.Is(err, exit.ErrReported) {
		printer.Error(stderr, err)
	}
	if exit.IsUsage(err) || !started {
		printer.Line(stderr, "Run '%s --help' for usage.", command.CommandPath())
		return exit.CodeUsage
	}
	return exit.Code(err)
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
