// Package explain is the explain command.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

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
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain POD",
		Short: "Say why a pod is Pending and what would make it fit, or why it is on its node",
		Long: `Say why a pod is Pending and what would make it fit, or how its node compares with the others. The real
kube-scheduler is asked in a copy of the cluster that is held in memory, so this only reads, and needs no
operator. Every change that it proposes has been tried in the copy.

POD is NAME or pod/NAME. The exit code is 0 whenever there is an explanation, also for a pod that fits nowhere.`,
		Example: `  kube-scheduler-operator explain -n ml train-0
  kube-scheduler-operator explain -n shop pod/cart-5d8f7-x2x9q --snapshot cluster.json`,
		Args: cobra.ExactArgs(1),
	}
	flags := simulate.AddFlags(command)
	flags.AddInCluster(command)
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
	return rehearse(ctx, cluster, subject, schedulers, flags.InCluster)
}

func rehearse(ctx context.Context, cluster *simulate.Cluster, subject explain.Subject, schedulers lineup.Schedulers, inCluster bool) (result *report.Explanation, err error) {
	entries, options := []lineup.Entry{schedulers.Serving}, explain.Options{Pod: types.NamespacedName{Namespace: subject.Pod.Namespace, Name: subject.Pod.Name}}
	if subject.Pod.Spec.NodeName != "" {
		options.Scores = &explain.ScoreLog{}
	}
	if previous := schedulers.Previous; previous != nil {
		entries, options.Previous = append(entries, previous.Entry), report.PreviousChoice{Config: previous.Config, Revision: previous.ID}
	}
	if inCluster {
		result, err = inPod(ctx, cluster, entries, options)
	} else {
		result, err = here(ctx, cluster, subject.Source, entries, options)
	}
	if err == nil && options.Scores != nil {
		options.Scores.Rank(result)
	}
	return result, err
}

func inPod(ctx context.Context, cluster *simulate.Cluster, entries []lineup.Entry, options explain.Options) (*report.Explanation, error) {
	// limit is ample for the few hundred questions about one pod.
	const limit = 5 * time.Minute
	job, err := cluster.Job(entries...)
	if err != nil {
		return nil, err
	}
	job.Explain, job.Options.Limit = &options, limit
	result, err := job.Run(ctx, cluster.Clients.Kube.CoreV1())
	if err != nil {
		return nil, err
	}
	return result.Explanation, nil
}

func here(ctx context.Context, cluster *simulate.Cluster, source snapshot.Source, entries []lineup.Entry, options explain.Options) (*report.Explanation, error) {
	programs, err := cluster.Programs(entries[0])
	if err != nil {
		return nil, err
	}
	if options.Scores != nil {
		programs[0].Args, programs[0].Log = append(programs[0].Args, explain.ScoreLogFlag), options.Scores
	}
	previous, err := cluster.Programs(entries[1:]...)
	if err != nil {
		cluster.WarnOfPrevious(err)
	}
	setup, err := local.Setup(source, append(programs, previous...), nil)
	if err != nil {
		return nil, err
	}
	return explain.Run(ctx, setup, options)
}
