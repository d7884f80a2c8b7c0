package cmd

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/schedconfig"
)

func newStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show what a config asks for, what runs, and how its edits went",
		Long: `Show what a config asks for, what runs, and how its edits went. NAME defaults to cluster.

With --wait, follow the latest edit step by step. The exit code is then 1 if the edit is rejected, the
config is degraded or the time runs out.`,
		Example: `  kubectl apply -f edit.yaml && kube-scheduler-operator status --wait`,
		Args:    cobra.MaximumNArgs(1),
	}
	connection := addConnectionFlags(command)
	wait := command.Flags().Bool("wait", false, "follow the latest edit until it is in effect, on standby or rejected")
	timeout := command.Flags().Duration("timeout", 10*time.Minute, "how long --wait waits; 0 is for ever")
	format := addOutputFlag(command, formatText, formatJSON, formatYAML)

	command.RunE = func(command *cobra.Command, args []string) error {
		if *timeout < 0 {
			return usageErrorf("--timeout must not be negative")
		}
		if command.Flags().Changed("timeout") && !*wait {
			return usageErrorf("--timeout needs --wait")
		}
		clients, err := connection.clients()
		if err != nil {
			return err
		}
		ctx, stdout := command.Context(), command.OutOrStdout()
		config, err := clients.config(ctx, args)
		if err != nil {
			return err
		}
		switch {
		case *wait && *format == formatText:
			_, err = follow(ctx, clients, config, *timeout, stdout)
			return err
		case *wait:
			config, err = follow(ctx, clients, config, *timeout, command.ErrOrStderr())
			return cmp.Or(printConfig(stdout, config, *format), err)
		case *format == formatText:
			return printStatus(stdout, config, time.Now())
		default:
			return printConfig(stdout, config, *format)
		}
	}
	return command
}

func printStatus(w io.Writer, config *operatorConfig, now time.Time) error {
	status := &config.Status
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = printable(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.TrimRight(strings.Join(cells, "\t"), "\t")) // Flush reports a failure.
	}

	row("Config:", config.Name)
	row("Asked for:", askedFor(config))
	row("Runs:", running(status))
	row("Profiles:", cmp.Or(strings.Join(status.Profiles, ", "), "none"))
	row("Leader:", cmp.Or(status.Leader, "none"))
	if len(status.Conditions) > 0 {
		row()
		row("CONDITION", "STATUS", "REASON", "MESSAGE")
	}
	for _, c := range status.Conditions {
		lines := strings.Split(c.Message, "\n")
		row(c.Type, string(c.Status), c.Reason, cmp.Or(lines[0], "-"))
		for _, line := range lines[1:] {
			row("", "", "", line)
		}
	}
	if len(status.History) > 0 {
		row()
		row("REVISION", "OUTCOME", "AGE", "MESSAGE")
	}
	for _, entry := range status.History {
		row(entry.Revision, string(entry.Outcome), duration.HumanDuration(now.Sub(entry.FinishedAt.Time)), cmp.Or(entry.Message, "-"))
	}
	row()
	for _, warning := range status.Warnings {
		row("warning: " + warning)
	}
	row(assess(config).advice)
	return table.Flush()
}

func askedFor(config *operatorConfig) string {
	switch status := &config.Status; {
	case stale(config):
		return "an edit that the operator has not taken up"
	case status.RequestedRevision != "":
		return "revision " + status.RequestedRevision
	case degradedReason(config) == v1alpha1.ReasonInvalidConfig:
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
func printConfig(w io.Writer, config *operatorConfig, format string) error {
	config = config.DeepCopy()
	config.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(operand.ConfigKind))
	config.ManagedFields = nil
	document, err := redactedYAML(config)
	if err != nil {
		return err
	}
	if format == formatJSON {
		return printDocumentsAsJSON(w, [][]byte{document}, false)
	}
	return printLines(w, string(document))
}

func redactedYAML(value any) ([]byte, error) {
	document, err := yaml.Marshal(value)
	if err != nil {
		return nil, err
	}
	return schedconfig.Redact(document)
}

// printLines prints text of which only the line breaks are trusted.
func printLines(w io.Writer, text string) error {
	for line := range strings.Lines(text) {
		if _, err := fmt.Fprintln(w, printable(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}
