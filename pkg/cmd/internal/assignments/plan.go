package assignments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

func newPlanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show which nodes the groups in a file would move, and which pods that would harm",
		Long: `Show which nodes would get another assignment or taint if the groups in a file were applied, and which running
pods would be evicted or left without a node for their replacements. Nothing is written.

FILE is a file, a folder, or - for standard input, as YAML or JSON. Pod rules in it are checked, and other kinds passed over.`,
		Example: `  kube-scheduler-operator assignments plan pools.yaml
  kube-scheduler-operator assignments plan pools.yaml --snapshot cluster.json
  kube-scheduler-operator assignments create group pools --assign batch=25% --dry-run | kube-scheduler-operator assignments plan -`,
		Args: cobra.ExactArgs(1),
	}
	connection := connect.AddFlags(command)
	reader := load.Reader{Command: command, Options: input.Options{Wants: input.Groups}}
	load.AddStrictFlag(command, &reader.Strict)
	snapshots := command.Flags().StringArray("snapshot", nil, "a file or folder to read in place of the live cluster; may be repeated")

	command.RunE = func(command *cobra.Command, args []string) error {
		if args[0] == input.Stdin && slices.Contains(*snapshots, input.Stdin) {
			return exit.Usagef("only one file can be standard input")
		}
		groups, err := readGroups(reader, args[0])
		if err != nil {
			return err
		}
		var source snapshot.Source
		if len(*snapshots) > 0 {
			source, err = snapshot.Open(command.Context(), *snapshots, command.InOrStdin())
		} else {
			source, err = openLive(connection)
		}
		if err != nil {
			return err
		}
		return printPlan(command.Context(), command.OutOrStdout(), groups, source)
	}
	return command
}

func openLive(connection connect.Connection) (snapshot.Source, error) {
	config, err := connection.RESTConfig()
	if err != nil {
		return nil, err
	}
	return snapshot.Live(config)
}

func readGroups(reader load.Reader, file string) (groups []*nodeGroup, err error) {
	verdicts, err := reader.Read(revisions.Environment{}, file)
	for _, v := range verdicts {
		if group, ok := v.Assignment.(*nodeGroup); ok {
			if slices.ContainsFunc(groups, func(other *nodeGroup) bool { return other.Name == group.Name }) {
				return nil, fmt.Errorf("%s: holds the group %s twice; keep one", filecheck.SourceOf(file), group.Name)
			}
			groups = append(groups, group)
		}
	}
	return groups, err
}

func printPlan(ctx context.Context, w io.Writer, groups []*nodeGroup, source snapshot.Source) error {
	var before []*corev1.Node
	if err := each(ctx, source, "nodes", func(node *corev1.Node) { before = append(before, node) }); err != nil {
		return err
	}
	if len(before) == 0 {
		return errors.New("the cluster or snapshot has no nodes")
	}
	moves := printer.Table{{"GROUP", "NODE", "FROM", "TO"}}
	counts := printer.Table{{"GROUP", "ASSIGNMENT", "NODES", "DESIRED"}}
	var notes printer.Table
	for _, gap := range source.Gaps() {
		notes = append(notes, []string{"The snapshot is incomplete. " + gap})
	}
	after, now := before, time.Now()
	for _, group := range groups {
		allocation := nodes.Allocate(group, after, now)
		after = nodes.Marked(group, after, now)
		for i, node := range before {
			if from, to := assignmentCell(node, group.Name), assignmentCell(after[i], group.Name); from != to {
				moves = append(moves, []string{group.Name, node.Name, from, to})
			}
		}
		if allocation.Matched == 0 {
			notes = append(notes, []string{"Group " + group.Name + " targets no node; check its targetLabels."})
		}
		for _, count := range allocation.Counts {
			counts = append(counts, []string{group.Name, count.Name, strconv.Itoa(int(count.NumAssigned)), strconv.Itoa(int(count.NumDesired))})
			if short := count.NumDesired - count.NumAssigned; short > 0 {
				notes = append(notes, []string{fmt.Sprintf("%s/%s would be short by %d.%s", group.Name, count.Name, short, allocation.WhyPassedOver())})
			}
		}
	}
	if len(moves) == 1 {
		return printer.Tables(w, printer.Table{{"No node would move."}}, counts, append(notes, []string{"Nothing was written."}))
	}

	tables := []printer.Table{moves, counts}
	switch harmed, err := harmedPods(ctx, source, before, after); {
	case apierrors.IsForbidden(err):
		notes = append(notes, []string{"You may not list all pods, so it is not known which would be evicted or stranded."})
	case err != nil:
		return err
	case harmed == nil:
		notes = append(notes, []string{"No running pod would be evicted, or left without a node by its labels and taints."})
	default:
		tables, notes = append(tables, harmed), append(notes, []string{"Give these workloads a toleration first, or choose other nodes with targetLabels."})
	}
	return printer.Tables(w, append(tables, append(notes, []string{"Nothing was written."}))...)
}
