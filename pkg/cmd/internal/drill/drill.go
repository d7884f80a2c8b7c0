// Package drill is the drill command.
package drill

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/simulate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/local"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

type command struct {
	*cobra.Command
	flags   *simulate.Flags
	format  *printer.Format
	options drill.Options

	add, configs []string
}

const exitCodes = `

The exit code is 0 if every drill passes, 1 if one fails, and 2 if one cannot tell, or on an error.`

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	root := newCommand("", &cobra.Command{
		Use:   "drill",
		Short: "Show whether the workloads survive a drain, an upgrade or the loss of a zone, and change nothing",
		Long: `Show whether the workloads survive when nodes go. Alone, this tries a drain of each node, and an outage of each
zone and of all spot nodes. The real kube-scheduler places the displaced pods in a copy of the cluster that is
held in memory, so this only reads, and needs no operator.` + exitCodes,
		Example: `  kube-scheduler-operator drill
  kube-scheduler-operator drill --snapshot cluster.json --config edit.yaml -o html > drills.html`,
	})
	root.AddCommand(
		newCommand(report.Drain, &cobra.Command{
			Short: "Try kubectl drain of some nodes",
			Long: `Try kubectl drain --ignore-daemonsets --delete-emptydir-data of some nodes: all are cordoned, and then the pods of
one after another are evicted as their budgets allow.` + exitCodes,
			Example: `  kube-scheduler-operator drill drain --nodes kubernetes.io/hostname=worker-3
  kube-scheduler-operator drill drain --nodes pool=old --add new-nodes.yaml`,
		}),
		newCommand(report.Outage, &cobra.Command{
			Short:   "Try the sudden loss of some nodes",
			Long:    "Try the sudden loss of some nodes, whose Node objects remain." + exitCodes,
			Example: "  kube-scheduler-operator drill outage --each topology.kubernetes.io/zone",
		}),
		newCommand(report.Upgrade, &cobra.Command{
			Short: "Try replacing some nodes in turn",
			Long: `Try replacing some nodes in turn, as the clouds upgrade a pool. Each step adds --max-surge new nodes, drains and
deletes as many old ones and --max-unavailable more, and then adds the rest.` + exitCodes,
			Example: "  kube-scheduler-operator drill upgrade --nodes pool=general --max-surge 2",
		}),
	)
	return root
}

func newCommand(kind report.DrillKind, base *cobra.Command) *cobra.Command {
	c := &command{Command: base, flags: simulate.AddFlags(base), options: drill.Options{Kind: kind}}
	c.format = printer.AddFormatFlag(base, printer.FormatText, printer.FormatJSON, printer.FormatYAML, markup.FormatMarkdown, markup.FormatHTML)
	c.flags.AddInCluster(base)
	flags := base.Flags()
	flags.StringArrayVar(&c.configs, "config", nil, "a file with an edit under which to ask; may be repeated")
	flags.StringArrayVar(&c.add, "add", nil, "a file with workloads, budgets or nodes to add first; may be repeated")
	flags.DurationVar(&c.options.Common.Limit, "timeout", 10*time.Minute, "how long the whole command may take")
	if kind != "" {
		base.Use = string(kind) + " --nodes SELECTOR"
		flags.StringVar(&c.options.Nodes, "nodes", "", "a label selector for the nodes")
		flags.StringVar(&c.options.Each, "each", "", "a label of nodes: run one drill for each of its values")
	}
	if kind == report.Upgrade {
		flags.IntVar(&c.options.MaxSurge, "max-surge", 1, "how many new nodes are added before old ones go")
		flags.IntVar(&c.options.MaxUnavailable, "max-unavailable", 0, "how many old nodes go before their successors are there")
	}
	base.Args, base.RunE = cobra.NoArgs, func(*cobra.Command, []string) error { return c.run() }
	return base
}

func (c *command) run() error {
	if err := c.checkUsage(); err != nil {
		return err
	}
	ctx := c.Context()
	result, err := c.drill(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted; nothing was changed")
	}
	if err == nil {
		err = c.print(c.OutOrStdout(), result)
	}
	switch {
	case err != nil:
		return exit.Trouble(err)
	case result.Verdict == report.Fails:
		return exit.ErrReported
	case result.Verdict != report.Passes:
		return exit.Trouble(exit.ErrReported)
	default:
		return nil
	}
}

func (c *command) checkUsage() error {
	// Kubernetes supports no more nodes.
	const mostNodes = 5000
	o := &c.options
	selector, err := labels.Parse(o.Nodes)
	if err != nil {
		return exit.Usagef("--nodes: %v", err)
	}
	switch problems := validation.IsQualifiedName(o.Each); {
	case o.Common.Limit <= 0:
		return exit.Usagef("--timeout must be positive")
	case o.Kind != "" && selector.Empty() && o.Each == "":
		return exit.Usagef("choose nodes with --nodes, as in pool=spare, or with --each, as in topology.kubernetes.io/zone")
	case o.Each != "" && len(problems) > 0:
		return exit.Usagef("--each must be the key of a label: %s", strings.Join(problems, "; "))
	case o.Kind == report.Upgrade && (min(o.MaxSurge, o.MaxUnavailable) < 0 || max(o.MaxSurge, o.MaxUnavailable) > mostNodes || o.MaxSurge+o.MaxUnavailable == 0):
		return exit.Usagef("--max-surge and --max-unavailable must be from 0 to %d, and not both 0", mostNodes)
	default:
		return c.flags.CheckStdin(c.configs, c.add)
	}
}

func (c *command) drill(ctx context.Context) (*report.Drills, error) {
	options := c.options
	common := &options.Common
	deadline := time.Now().Add(common.Limit)
	var whole lineup.Whole
	from, err := c.flags.OpenWithin(c.Command, common.Limit, c.add, func(ctx context.Context, from *simulate.Cluster) (err error) {
		whole, err = lineup.Together(ctx, &from.Cluster, c.configs, c.flags.Name)
		return err
	})
	if err != nil {
		return nil, err
	}
	bar := printer.NewProgress(c.ErrOrStderr())
	defer bar.Clear()
	options.Dropped, common.WhatIf.Add, common.Edit = whole.Dropped, from.Added, whole.Edit
	common.Progress = func(now simulation.Progress) {
		if now.Done < now.Pods {
			bar.Show("Running drill %d of %d", now.Done+1, now.Pods)
		} else {
			bar.Show("Looking for nodes that can be drained together")
		}
	}
	if c.flags.InCluster {
		job, err := from.Job(whole.Entries...)
		if err != nil {
			return nil, err
		}
		job.Options, job.Drill = *common, &options
		result, err := job.Run(ctx, from.Clients.Kube.CoreV1())
		if err != nil {
			return nil, err
		}
		return result.Drills, nil
	}
	bar.Clear() // Fetching a scheduler prints lines of its own.
	programs, err := from.ProgramsBeside(whole.Entries[0], whole.Entries[1:]...)
	if err != nil {
		return nil, err
	}
	here, err := local.Setup(from.Source, programs, nil)
	if err != nil {
		return nil, err
	}
	common.Limit = time.Until(deadline)
	return drill.Run(ctx, here, options)
}

func (c *command) print(w io.Writer, result *report.Drills) (err error) {
	switch *c.format {
	case printer.FormatText:
		_, err = io.WriteString(w, asText(result))
	case markup.FormatMarkdown:
		_, err = io.WriteString(w, asMarkdown(result))
	case markup.FormatHTML:
		_, err = io.WriteString(w, asHTML(result))
	default:
		err = printer.Data(w, result, *c.format)
	}
	return err
}
