// Package status is the status command.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/advice"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/liveness"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show what a config asks for, what runs, and how its edits went",
		Long: `Show what a config asks for, what runs, and how its edits went. NAME defaults to cluster.
It watches the leases for a moment, to see that the scheduler and the operator really run.

With --wait, follow the latest edit step by step, through its canary and its rehearsal. The exit code is
then 1 if the edit is held or rejected, the config is degraded or the time runs out.`,
		Example: `  kubectl apply -f edit.yaml && kube-scheduler-operator status --wait`,
		Args:    cobra.MaximumNArgs(1),
	}
	connection := connect.AddFlags(command)
	command.ValidArgsFunction = connection.CompleteConfig()
	wait := command.Flags().Bool("wait", false, "follow the latest edit until it is in effect, on standby, held or rejected")
	timeout := command.Flags().Duration("timeout", 10*time.Minute, "how long --wait waits; 0 is for ever")
	format := printer.AddFormatFlag(command, printer.FormatText, printer.FormatJSON, printer.FormatYAML)

	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if *timeout < 0 {
			return exit.Usagef("--timeout must not be negative")
		}
		if command.Flags().Changed("timeout") && !*wait {
			return exit.Usagef("--timeout needs --wait")
		}
		return nil
	}
	command.RunE = connection.WithConfig(func(command *cobra.Command, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig) error {
		ctx, stdout := command.Context(), command.OutOrStdout()
		poller, err := newPoller(connection)
		if err != nil {
			return err
		}
		switch {
		case *wait && *format == printer.FormatText:
			_, err := follow(ctx, clients, poller, config, *timeout, stdout)
			return err
		case *wait:
			last, err := follow(ctx, clients, poller, config, *timeout, command.ErrOrStderr())
			return cmp.Or(printConfig(stdout, last, *format), err)
		}
		live, err := poller.settle(ctx, config)
		if err != nil {
			return errors.New("interrupted")
		}
		// The status may have moved on while the leases were watched.
		if config, err = clients.Config(ctx, config.Name); err != nil {
			return err
		}
		if *format == printer.FormatText {
			result := assess(ctx, clients, config, live)
			err := printStatus(stdout, config, live, result, cmp.Or(poller.clock.last(), time.Now()))
			if advice.Forecast(config) != "" && result.Standing == advice.Succeeded {
				if now := nodesInUse(ctx, clients.Kube); now != "" {
					printer.Line(stdout, "%s", now)
				}
			}
			return err
		}
		for _, line := range liveLines(config, live) {
			printer.Line(command.ErrOrStderr(), "%s", line)
		}
		return printConfig(stdout, config, *format)
	})
	return command
}

// assess reads the stored revisions and the other configs only where the advice depends on them.
func assess(ctx context.Context, clients *connect.Clients, config *v1alpha1.KubeSchedulerOperatorConfig, live liveness.Report) advice.Assessment {
	if !advice.NeedsSpecs(config) {
		return advice.AssessLive(config, nil, live)
	}
	ctx, cancel := context.WithTimeout(ctx, connect.FirstAnswerLimit)
	defer cancel()
	if history.StoppedByRehearsal(config) && advice.Outage(config, live) == "" {
		others, _ := clients.ListConfigs(ctx) // Without them, the status speaks for itself.
		if taker := history.Taker(config, others); taker != "" {
			return advice.HandingOver(taker)
		}
	}
	stored, err := clients.GoodSpecs(ctx, config)
	if err != nil {
		// A rollback would fail in the same way, whatever the status holds.
		config = config.DeepCopy()
		config.Status.Rollout.CurrentSpec = nil
	}
	return advice.AssessLive(config, stored, live)
}

func printStatus(w io.Writer, config *v1alpha1.KubeSchedulerOperatorConfig, live liveness.Report, result advice.Assessment, now time.Time) error {
	status := &config.Status
	tables := []printer.Table{{
		{"Config:", config.Name},
		{"Asked for:", askedFor(config)},
		{"Runs:", running(status)},
		{"Profiles:", cmp.Or(strings.Join(status.Profiles, ", "), "none")},
		{"Leader:", leaderCell(live.Scheduler, status.Leader)},
		{"Operator:", leaderCell(live.Operator, "")},
	}}
	if len(status.Conditions) > 0 {
		tables = append(tables, conditionsTable(status))
	}
	if len(status.History) > 0 {
		tables = append(tables, historyTable(status, now))
	}
	var notes printer.Table
	if rehearsal := advice.Rehearsal(config); rehearsal != "" {
		notes = append(notes, []string{rehearsal})
	}
	for _, warning := range append(advice.Warnings(config), advice.LiveWarnings(live)...) {
		notes = append(notes, []string{"warning: " + warning})
	}
	for _, line := range closingLines(config, result) {
		notes = append(notes, []string{line})
	}
	return printer.Tables(w, append(tables, notes)...)
}

// leaderCell says what a lease shows. stored is the holder by the status, for when the lease does not say.
func leaderCell(leader liveness.Leader, stored string) string {
	age := duration.HumanDuration(leader.Age)
	switch {
	case leader.State == liveness.Renewed:
		return leader.Host
	case leader.State == liveness.Foreign:
		return leader.Host + " (another scheduler)"
	case leader.State == liveness.Silent:
		return fmt.Sprintf("%s (has not renewed its lease for %s)", leader.Host, age)
	case leader.State == liveness.Down && leader.Host != "":
		return fmt.Sprintf("none (%s last renewed its lease %s ago)", leader.Host, age)
	case leader.State == liveness.Down:
		return "none"
	case leader.State == liveness.NotWanted:
		return cmp.Or(stored, "none")
	case stored != "":
		return "could not tell (" + stored + " by the status)"
	default:
		return "could not tell"
	}
}

// liveLines are what the leases and pods add to a status that is printed as it is stored, or step by step.
func liveLines(config *v1alpha1.KubeSchedulerOperatorConfig, live liveness.Report) (lines []string) {
	for _, warning := range advice.LiveWarnings(live) {
		lines = append(lines, "warning: "+warning)
	}
	if outage := advice.Outage(config, live); outage != "" {
		lines = append(lines, outage)
	}
	return lines
}

func closingLines(config *v1alpha1.KubeSchedulerOperatorConfig, result advice.Assessment) []string {
	if forecast := advice.Forecast(config); forecast != "" && result.Standing == advice.Succeeded {
		return []string{result.Advice, forecast}
	}
	return []string{result.Advice}
}

func conditionsTable(status *v1alpha1.KubeSchedulerOperatorConfigStatus) printer.Table {
	rows := printer.Table{{"CONDITION", "STATUS", "REASON", "MESSAGE"}}
	for _, c := range status.Conditions {
		lines := strings.Split(c.Message, "\n")
		rows = append(rows, []string{c.Type, string(c.Status), c.Reason, cmp.Or(lines[0], printer.EmptyCell)})
		for _, line := range lines[1:] {
			rows = append(rows, []string{"", "", "", line})
		}
	}
	return rows
}

func historyTable(status *v1alpha1.KubeSchedulerOperatorConfigStatus, now time.Time) printer.Table {
	rows := printer.Table{{"REVISION", "OUTCOME", "AGE", "CHANGE"}}
	for _, entry := range status.History {
		age := duration.HumanDuration(now.Sub(entry.FinishedAt.Time))
		outcome := string(entry.Outcome)
		if entry.Approved {
			outcome += " (approved)"
		}
		rows = append(rows, []string{entry.Revision, outcome, age, cmp.Or(entry.Change, printer.EmptyCell)})
		if entry.Message != "" {
			rows = append(rows, []string{"", "", "", "message: " + entry.Message})
		}
	}
	return rows
}

func askedFor(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	switch status := &config.Status; {
	case history.Stale(config):
		return "an edit that the operator has not taken up"
	case history.Approved(config) && !history.Settled(config):
		return "revision " + status.RequestedRevision + " (approved)"
	case history.DegradedReason(config) == v1alpha1.ReasonRehearsalInconclusive:
		return "revision " + status.RequestedRevision + " (held)"
	case status.RequestedRevision != "":
		return "revision " + status.RequestedRevision
	case history.DegradedReason(config) == v1alpha1.ReasonInvalidConfig:
		return "an invalid spec"
	default:
		return "no revision"
	}
}

func running(status *v1alpha1.KubeSchedulerOperatorConfigStatus) string {
	if status.CurrentRevision == "" {
		return "no revision"
	}
	text := "revision " + status.CurrentRevision
	if pods := status.CurrentAvailability; pods != nil {
		text += fmt.Sprintf(" (%s), %d of %d pods ready", pods.Version, pods.ReadyReplicas, status.Replicas)
	}
	return text
}

// printConfig prints a config as kubectl would, but redacted.
func printConfig(w io.Writer, config *v1alpha1.KubeSchedulerOperatorConfig, format printer.Format) error {
	config = config.DeepCopy()
	config.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(names.ConfigKind))
	config.ManagedFields = nil
	document, err := printer.RedactedYAML(config)
	if err != nil {
		return err
	}
	if format == printer.FormatJSON {
		return printer.DocumentsAsJSON(w, [][]byte{document}, false)
	}
	return printer.YAML(w, document)
}
