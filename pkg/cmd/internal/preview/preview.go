// Package preview is the preview command.
package preview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/simulate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/preview/view"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/local"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const (
	maxRuns    = 100
	redundancy = "redundancy"
)

type preview struct {
	command *cobra.Command
	flags   *simulate.Flags
	format  *printer.Format
	options simulation.Options

	add          []string
	withoutNodes string
	failOn       string
	scale, optIn []string
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "preview [FILE...]",
		Short: "Show what an edit would do to the cluster's workloads, and change nothing",
		Long: `Show what an edit would do to the cluster's workloads. The real kube-scheduler places them again in a copy
of the cluster that is held in memory, so this only reads, and needs no operator. Each file is compared
with the scheduler in use. Without a file, it compares the three presets.

The exit code is 0 if every file is Safe. It is 1 if one is Harmful, or DoesNotFit because a pod has no place
after --add, --scale or --without-nodes, or on what --fail-on names. It is 2 if a file is Inconclusive, or on an error.

` + load.FileHelp,
		Example: `  kube-scheduler-operator preview examples/bin-packing.yaml
  kube-scheduler-operator preview --snapshot cluster.json --runs 5 -o html > presets.html
  kube-scheduler-operator preview edit.yaml --without-nodes pool=spare`,
	}
	p := &preview{command: command, flags: simulate.AddFlags(command)}
	p.flags.AddInCluster(command)
	p.flags.AddPrices(command)
	p.format = printer.AddFormatFlag(command, printer.FormatText, printer.FormatJSON, printer.FormatYAML, markup.FormatMarkdown, markup.FormatHTML)
	flags := command.Flags()
	flags.StringVar((*string)(&p.options.Scenario), "scenario", string(report.Restart), "restart replaces one workload's pods after another; repack places all pods on an empty cluster")
	flags.IntVar(&p.options.Runs, "runs", 1, "how often to repeat the scenario, since schedulers break ties at random")
	flags.DurationVar(&p.options.Limit, "timeout", 10*time.Minute, "how long the whole command may take")
	flags.BoolVar(&p.options.NoForecast, "no-forecast", false, "stop at the verdict")
	flags.StringVar(&p.failOn, "fail-on", "", redundancy+": also exit 1 if an edit would leave replicas that are apart on one node or in one zone")
	flags.StringArrayVar(&p.add, "add", nil, "a file with workloads or nodes to add first; may be repeated")
	flags.StringVar(&p.withoutNodes, "without-nodes", "", "a label selector for nodes that are gone for good; drill tries a drain or an outage")
	flags.StringArrayVar(&p.scale, "scale", nil, "more replicas to try, as [NAMESPACE/]KIND/NAME=+N; may be repeated")
	flags.StringSliceVar(&p.optIn, "opt-in", nil, "namespaces that will opt in to pod rules, or * for all")

	command.RunE = func(command *cobra.Command, files []string) error {
		if err := p.checkUsage(files); err != nil {
			return err
		}
		result, err := p.rehearse(command.Context(), files)
		if command.Context().Err() != nil {
			err = errors.New("interrupted; nothing was changed")
		}
		if err == nil {
			err = p.print(command.OutOrStdout(), result)
		}
		if err != nil {
			return exit.Trouble(err)
		}
		return p.outcome(result)
	}
	return command
}

func (p *preview) checkUsage(files []string) (err error) {
	for _, value := range p.scale {
		workload, count, _ := strings.Cut(value, "=+")
		more, err := strconv.Atoi(count)
		if err != nil || more < 1 || more > cluster.MaxAddedPods {
			return exit.Usagef("--scale must be as in deployment/web=+3, with at most %d more replicas, and is %q", cluster.MaxAddedPods, value)
		}
		p.options.WhatIf.Scale = append(p.options.WhatIf.Scale, cluster.Scale{Workload: workload, More: more})
	}
	if err := p.flags.CheckStdin(files, p.add); err != nil {
		return err
	}
	switch {
	case p.options.Scenario != report.Restart && p.options.Scenario != report.Repack:
		return exit.Usagef("--scenario must be %s or %s", report.Restart, report.Repack)
	case p.options.Runs < 1 || p.options.Runs > maxRuns:
		return exit.Usagef("--runs must be from 1 to %d", maxRuns)
	case p.failOn != "" && p.failOn != redundancy:
		return exit.Usagef("--fail-on must be %s", redundancy)
	case p.failOn != "" && p.options.NoForecast:
		return exit.Usagef("--fail-on %s needs the forecast, so it cannot be used with --no-forecast", redundancy)
	case p.options.Limit <= 0:
		return exit.Usagef("--timeout must be positive")
	case !p.command.Flags().Changed("without-nodes"):
		return nil
	case p.withoutNodes == "":
		return exit.Usagef("--without-nodes needs a label selector, such as pool=spare")
	}
	if p.options.WhatIf.WithoutNodes, err = labels.Parse(p.withoutNodes); err != nil {
		return exit.Usagef("--without-nodes: %v", err)
	}
	return nil
}

func (p *preview) showProgress(bar *printer.Progress, now simulation.Progress) {
	switch {
	case now.Run == 0:
		bar.Show("Rehearsed %d of %d pods with %s", now.Done, now.Pods, now.Label)
	case p.options.Runs == 1:
		bar.Show("Restarted %d of %d pods with %s", now.Done, now.Pods, now.Label)
	default:
		bar.Show("Restarted %d of %d pods in run %d of %d with %s", now.Done, now.Pods, now.Run, p.options.Runs, now.Label)
	}
}

func (p *preview) rehearse(ctx context.Context, files []string) (*report.Report, error) {
	deadline, options := time.Now().Add(p.options.Limit), &p.options
	var compared lineup.Comparison
	from, err := p.flags.OpenWithin(p.command, options.Limit, p.add, func(ctx context.Context, from *simulate.Cluster) (err error) {
		compared, err = lineup.Compare(ctx, &from.Cluster, files, p.flags.Name, p.optIn)
		return err
	})
	if err != nil {
		return nil, err
	}
	bar := printer.NewProgress(p.command.ErrOrStderr())
	defer bar.Clear()
	options.WhatIf.Add, options.Edit, options.Prices = from.Added, compared.Edit, from.Prices
	options.Progress = func(now simulation.Progress) { p.showProgress(bar, now) }

	if p.flags.InCluster {
		job, err := from.Job(compared.Entries...)
		if err != nil {
			return nil, err
		}
		job.Options, job.Elsewhere, job.Beside = *options, compared.Elsewhere, compared.Beside
		return job.Run(ctx, from.Clients.Kube.CoreV1())
	}
	programs, err := from.Programs(compared.Entries...)
	if err != nil {
		return nil, err
	}
	here, err := local.Setup(from.Source, programs, simulation.Compared)
	if err != nil {
		return nil, err
	}
	here.Elsewhere, here.Beside, options.Limit = compared.Elsewhere, compared.Beside, time.Until(deadline)
	return simulation.Run(ctx, here, *options)
}

func (p *preview) print(w io.Writer, result *report.Report) error {
	switch *p.format {
	case printer.FormatText:
		return view.Text(w, result)
	case markup.FormatMarkdown:
		return view.Markdown(w, result)
	case markup.FormatHTML:
		return view.HTML(w, result)
	default:
		return printer.Data(w, result, *p.format)
	}
}

// outcome is the error that gives the exit code.
func (p *preview) outcome(result *report.Report) error {
	var trouble error
	for _, candidate := range result.Candidates {
		switch {
		case candidate.Verdict == report.Harmful, candidate.Verdict == report.DoesNotFit:
			return exit.ErrReported
		case p.failOn != "" && len(candidate.LostRedundancy) > 0:
			return fmt.Errorf("with %s, %s would lose redundancy: %s", candidate.File, wording.Count(len(candidate.LostRedundancy), "workload"), wording.FirstFew(candidate.LostRedundancy, 3))
		case candidate.Verdict != report.Safe:
			trouble = exit.Trouble(exit.ErrReported)
		case p.failOn != "" && candidate.LostRedundancy == nil:
			trouble = exit.Trouble(errors.New("only a whole forecast shows whether redundancy is lost, and there was no time for one; allow more with --timeout"))
		}
	}
	return trouble
}
