// Package explain is the explain command.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/simulate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/explain"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/local"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain POD",
		Short: "Say why a pod is Pending and what would make it fit, or why it is on its node",
		Long: `Say why a pod is Pending and what would make it fit, or how its node compares with the others. The real
kube-scheduler is asked in a copy of the cluster that is held in memory, so this only reads, and needs no
operator. Every change that it proposes has been tried on a copy of the pod.

POD is NAME or pod/NAME. The exit code is 0 whenever there is an explanation, also for a pod that fits nowhere.`,
		Example: `  kube-scheduler-operator explain -n ml train-0
  kube-scheduler-operator explain -n shop pod/cart-5d8f7-x2x9q --snapshot cluster.json`,
		Args: cobra.ExactArgs(1),
	}
	flags := simulate.AddFlags(command)
	connect.UseNamespace(command)
	command.ValidArgsFunction = flags.Connection.CompletePod("")
	format := printer.AddFormatFlag(command, printer.FormatText, printer.FormatJSON, printer.FormatYAML)

	command.RunE = func(command *cobra.Command, args []string) error {
		name, err := connect.PodName(args[0])
		if err != nil {
			return err
		}
		explanation, err := run(command, flags, name)
		switch {
		case command.Context().Err() != nil:
			return errors.New("interrupted; nothing was changed")
		case err != nil:
			return err
		case *format == printer.FormatText:
			return printText(command.OutOrStdout(), explanation)
		default:
			return printer.Data(command.OutOrStdout(), explanation, *format)
		}
	}
	return command
}

func run(command *cobra.Command, flags *simulate.Flags, name string) (*report.Explanation, error) {
	cluster, err := flags.Open(command)
	if err != nil {
		return nil, err
	}
	for _, gap := range cluster.Source.Gaps() {
		cluster.Warn("the snapshot is incomplete. %s", gap)
	}
	// The kubeconfig's namespace says nothing about a snapshot, which may be of another cluster.
	namespace := cmp.Or(command.Flag("namespace").Value.String(), metav1.NamespaceDefault)
	if cluster.Clients != nil {
		if namespace, _, err = flags.Connection.Namespace(); err != nil {
			return nil, fmt.Errorf("reading the kubeconfig: %w", err)
		}
	}
	ctx := command.Context()
	subject, err := explain.FindSubject(ctx, cluster.Source, types.NamespacedName{Namespace: namespace, Name: name})
	if err != nil {
		return nil, err
	}
	schedulers, err := lineup.ForPod(ctx, &cluster.Cluster, subject.Pod)
	if err != nil {
		return nil, err
	}
	if explanation := subject.WithoutRehearsal(schedulers.Profiles()); explanation != nil {
		return explanation, nil
	}
	return rehearse(ctx, cluster, subject, schedulers)
}

func rehearse(ctx context.Context, cluster *simulate.Cluster, subject explain.Subject, schedulers lineup.Schedulers) (*report.Explanation, error) {
	programs, err := cluster.Programs(schedulers.Serving)
	if err != nil {
		return nil, err
	}
	options := explain.Options{Scores: &explain.ScoreLog{}, Warn: cluster.WarnOfPrevious}
	if subject.Pod.Spec.NodeName != "" {
		programs[0].Args, programs[0].Log = append(programs[0].Args, explain.ScoreLogFlag), options.Scores
	}
	if previous := schedulers.Previous; previous != nil {
		more, err := cluster.Programs(previous.Entry)
		if err != nil {
			options.Warn(err)
		}
		programs, options.Previous = append(programs, more...), report.PreviousChoice{Config: previous.Config, Revision: previous.ID}
	}
	here, err := local.Setup(subject.Source, programs, nil)
	if err != nil {
		return nil, err
	}
	return explain.Run(ctx, here, subject, options)
}
