// Package recommend is the recommend command.
package recommend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/simulate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/local"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/recommend"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

type command struct {
	*cobra.Command
	flags   *simulate.Flags
	format  *printer.Format
	options recommend.Options
	write   string
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	c := &command{Command: &cobra.Command{
		Use:   "recommend",
		Short: "Find the scheduler settings that make the cluster cheapest, and change nothing",
		Long: `Search for the scoring settings that make the cluster cheapest, and for the nodes that it could then spare. The
real kube-scheduler tries each config on a copy of the cluster that is held in memory, so this only reads, and
needs no operator. A result keeps every running pod placed, and replicas that are apart today apart.

The exit code is 0 if there is an answer, even that nothing is better, and 2 on an error.`,
		Example: `  kube-scheduler-operator recommend --prices prices.csv --write cluster.yaml
  kube-scheduler-operator recommend --snapshot cluster.json --for eks --survive zone -o html > saving.html`,
		Args: cobra.NoArgs,
	}}
	c.flags = simulate.AddFlags(c.Command)
	c.flags.AddPrices(c.Command)
	c.format = printer.AddFormatFlag(c.Command, printer.FormatText, printer.FormatJSON, printer.FormatYAML, markup.FormatMarkdown, markup.FormatHTML)
	flags, o := c.Flags(), &c.options
	flags.DurationVar(&o.Budget, "budget", 2*time.Minute, "how long the whole command may take")
	flags.StringVar((*string)(&o.For), "for", string(recommend.Operator), "whose settings to search and write: operator, eks or aks")
	flags.StringVar((*string)(&o.Survive), "survive", "", "also keep what survives a drill today: node for each node's drain, or zone for each zone's outage")
	flags.StringVar((*string)(&o.Scenario), "scenario", string(report.Restart), "restart begins where the pods are; repack is for a snapshot of pending pods")
	flags.StringVar(&c.write, "write", "", "a file to write the recommended settings to")
	c.RunE = func(*cobra.Command, []string) error {
		if err := c.checkUsage(); err != nil {
			return err
		}
		if err := c.run(c.Context()); err != nil {
			return exit.Trouble(err)
		}
		return nil
	}
	return c.Command
}

func (c *command) checkUsage() error {
	switch o := &c.options; {
	case o.Budget <= 0:
		return exit.Usagef("--budget must be positive")
	case !slices.Contains([]recommend.Platform{recommend.Operator, recommend.EKS, recommend.AKS}, o.For):
		return exit.Usagef("--for must be operator, eks or aks")
	case !slices.Contains([]recommend.Survival{"", recommend.SurviveNode, recommend.SurviveZone}, o.Survive):
		return exit.Usagef("--survive must be node or zone")
	case o.Scenario != report.Restart && o.Scenario != report.Repack:
		return exit.Usagef("--scenario must be %s or %s", report.Restart, report.Repack)
	case o.Scenario == report.Repack && o.Survive != "":
		return exit.Usagef("--survive compares with today's drills, so it cannot be used with --scenario %s", report.Repack)
	}
	// Minutes of searching must not end in a file that cannot be written.
	if folder, err := os.Stat(filepath.Dir(c.write)); c.write != "" && (err != nil || !folder.IsDir()) {
		return exit.Usagef("--write: %s is no folder", filepath.Dir(c.write))
	}
	return c.flags.CheckStdin()
}

func (c *command) run(ctx context.Context) error {
	result, err := c.search(ctx)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	} else if err != nil {
		return err
	}
	if c.write != "" && result.Changed {
		err = os.WriteFile(c.write, []byte(result.File), 0o644)
	} else if c.write != "" {
		printer.Line(c.ErrOrStderr(), "%s was not written, because no other config is recommended.", c.write)
	}
	if err != nil {
		c.write, err = "", fmt.Errorf("--write: %w", err)
	}
	return errors.Join(c.print(c.OutOrStdout(), result), err)
}

func (c *command) search(ctx context.Context) (*report.Recommendation, error) {
	deadline, options := time.Now().Add(c.options.Budget), c.options
	var whole lineup.Whole
	from, err := c.flags.OpenWithin(c.Command, options.Budget, nil, func(ctx context.Context, from *simulate.Cluster) (err error) {
		whole, err = lineup.Together(ctx, &from.Cluster, nil, c.flags.Name)
		return err
	})
	if err != nil {
		return nil, err
	}
	programs, err := from.ProgramsBeside(whole.Entries[0], whole.Entries[1:]...)
	if err != nil {
		return nil, err
	}
	source := snapshot.Remembered(from.Source)
	options.Setup = func(config string) (simulation.Setup, error) {
		own := slices.Clone(programs)
		own[0].Config = config
		return local.Setup(source, own, nil)
	}
	bar := printer.NewProgress(c.ErrOrStderr())
	defer bar.Clear()
	options.Name, options.Serving, options.Env, options.Prices = whole.Entries[0].Config, whole.Entries[0].Revision, from.Env, from.Prices
	// Stopping the schedulers and printing count against the budget too.
	options.Budget, options.Progress = time.Until(deadline)-options.Budget/100, func(doing string) { bar.Show("%s", doing) }
	return recommend.Run(ctx, options)
}

func (c *command) print(w io.Writer, result *report.Recommendation) (err error) {
	switch *c.format {
	case printer.FormatText:
		_, err = io.WriteString(w, asText(result, c.write))
	case markup.FormatMarkdown:
		_, err = io.WriteString(w, asMarkdown(result, c.write))
	case markup.FormatHTML:
		_, err = io.WriteString(w, asHTML(result, c.write))
	default:
		err = printer.Data(w, result, *c.format)
	}
	return err
}
