// Package pending is the pending command.
package pending

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// pendingQuery chooses pods. An empty field matches all.
type pendingQuery struct{ namespace, scheduler, pod string }

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pending [POD]",
		Short: "Show the pods that wait for a scheduler, and why",
		Long: `Show the pods that wait for a scheduler, and why. A config must set spec.pendingWorkloadsAPI to Enabled.

POSITION is a pod's rank among all pending pods of its scheduler, from 0. It does not promise the order in
which they are placed. POD is NAME or pod/NAME. The exit code is 1 if it is given and is not pending.

If the operator has found that an edit strands some of the pods, and you may list configs, the last lines name
the revision and the rollback that undoes it.`,
		Example: `  kube-scheduler-operator pending -n shop
  kube-scheduler-operator pending -A --why`,
		Args: cobra.MaximumNArgs(1),
	}
	connection := connect.AddFlags(command)
	connect.UseNamespace(command)
	command.ValidArgsFunction = connection.CompletePod("spec.nodeName=")
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "show the pods of all namespaces")
	scheduler := command.Flags().String("scheduler", "", "show only the pods that name this scheduler")
	why := command.Flags().Bool("why", false, "count the pods by cause")
	format := printer.AddFormatFlag(command, printer.FormatText, printer.FormatJSON, printer.FormatYAML)
	command.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")

	var pod string
	// An empty name is more likely an unset shell variable than a wish to see everything.
	command.PreRunE = func(command *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			if pod, err = connect.PodName(args[0]); err != nil {
				return err
			}
		}
		if command.Flags().Changed("scheduler") && *scheduler == "" {
			return exit.Usagef("--scheduler must not be empty")
		}
		return nil
	}
	command.RunE = connection.WithClients(func(command *cobra.Command, clients *connect.Clients, _ []string) error {
		query := pendingQuery{scheduler: podinfo.QueueName(*scheduler), pod: pod}
		if !*everywhere {
			var err error
			if query.namespace, _, err = connection.Namespace(); err != nil {
				return fmt.Errorf("reading the kubeconfig: %w", err)
			}
		}
		pods, err := pendingPods(command.Context(), clients, query, command.ErrOrStderr())
		if err != nil {
			return err
		}
		stdout, stderr := command.OutOrStdout(), command.ErrOrStderr()
		switch {
		case len(pods) == 0 && query.pod != "":
			return fmt.Errorf("no pod named %q is pending %s", query.pod, query.scope())
		case *format != printer.FormatText && *why:
			err = printer.Data(stdout, groupByCause(pods), *format)
		case *format != printer.FormatText:
			summary := &visibility.PendingWorkloadsSummary{Total: int32(len(pods)), Items: pods}
			summary.SetGroupVersionKind(visibility.GroupVersion.WithKind("PendingWorkloadsSummary"))
			err = printer.Data(stdout, summary, *format)
		case len(pods) == 0:
			printer.Line(stderr, "No pod is pending %s.", query.scope())
		case *why:
			err = printCauses(stdout, groupByCause(pods))
		default:
			err = printPending(stdout, pods, *everywhere, time.Now())
		}
		if err != nil || len(pods) == 0 {
			return err
		}
		notes := stdout
		if *format != printer.FormatText {
			notes = stderr
		}
		for _, line := range blameEdits(pods, readableConfigs(command.Context(), clients, stderr)) {
			printer.Line(notes, "%s", line)
		}
		return nil
	})
	return command
}

func (q pendingQuery) scope() string {
	scope := "in any namespace"
	if q.namespace != "" {
		scope = "in namespace " + q.namespace
	}
	if q.scheduler != "" {
		scope += " for scheduler " + q.scheduler
	}
	return scope
}

func printPending(w io.Writer, pods []visibility.PendingWorkload, withNamespace bool, now time.Time) error {
	rows := printer.Table{{"NAMESPACE", "POD", "SCHEDULER", "POSITION", "PRIORITY", "AGE", "STATE", "MESSAGE"}}
	for i := range pods {
		pod := &pods[i]
		rows = append(rows, []string{
			pod.Namespace, pod.Name, pod.LocalQueueName, strconv.Itoa(int(pod.PositionInClusterQueue)), strconv.Itoa(int(pod.Priority)),
			duration.HumanDuration(now.Sub(pod.CreationTimestamp.Time)), string(pod.State), cmp.Or(pod.Message, printer.EmptyCell),
		})
	}
	if !withNamespace {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 0, 1)
		}
	}
	return printer.Tables(w, rows)
}
