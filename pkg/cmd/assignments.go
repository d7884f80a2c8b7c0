package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

type (
	nodeGroup   = assignmentsv1alpha1.NodeAssignmentGroup
	podRule     = assignmentsv1alpha1.PodAssignmentRule
	clusterRule = assignmentsv1alpha1.ClusterPodAssignmentRule
)

func newAssignmentsCommand() *cobra.Command {
	create := &cobra.Command{Use: "create", Short: "Write a node group or a pod rule for the common cases"}
	create.AddCommand(newCreateGroupCommand(), newCreateRuleCommand())
	command := &cobra.Command{Use: "assignments", Short: "Set nodes aside, and send pods to them"}
	command.AddCommand(newReportCommand(), newPlanCommand(), create)
	return command
}

func (c *clients) groups(ctx context.Context) ([]*nodeGroup, error) {
	ctx, cancel := context.WithTimeout(ctx, firstAnswerLimit)
	defer cancel()
	list, err := c.assignments.NodeAssignmentGroups().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, c.lacksCRD("NodeAssignmentGroup")
	}
	if err != nil {
		return nil, c.failed("listing the groups", err)
	}
	return pointersTo(list.Items), nil
}

// printTables prints each table with columns of its own, and an empty line between them.
func printTables(w io.Writer, tables ...[][]string) error {
	var text strings.Builder
	for i, rows := range tables {
		if i > 0 {
			text.WriteByte('\n')
		}
		for _, row := range rows {
			for j := range row {
				row[j] = printable(row[j])
			}
			fmt.Fprintln(&text, strings.TrimRight(strings.Join(row, "\t"), "\t"))
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}
