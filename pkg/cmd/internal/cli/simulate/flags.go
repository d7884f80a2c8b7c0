// Package simulate has what the commands that rehearse share: where the cluster comes from, and how its schedulers are run.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Flags choose the cluster and the scheduler's program.
type Flags struct {
	Connection connect.Connection
	load.OfflineFlags
	Snapshots []string
	// Against replaces the serving revision.
	Against string
	// InCluster asks for Job in place of Programs.
	InCluster  bool
	binary     string
	repository string
	prices     string
}

// AddFlags gives a command the flags.
func AddFlags(command *cobra.Command) *Flags {
	f := &Flags{Connection: connect.AddFlags(command)}
	f.AddTo(command)
	connect.CompleteFlag(command, "name", f.Connection.CompleteConfig())
	command.Flag("kubernetes-version").Usage = "with --snapshot, the cluster's version (default: what the snapshot shows)"
	flags := command.Flags()
	flags.StringArrayVar(&f.Snapshots, "snapshot", nil, "a file or folder to read in place of the live cluster; may be repeated")
	flags.StringVar(&f.Against, "against", "", "a file that stands for the scheduler in use (default: the serving revision, or else the default preset)")
	flags.StringVar(&f.binary, "scheduler-binary", "", "the kube-scheduler to run (default: upstream's, taken from its image)")
	flags.StringVar(&f.repository, "scheduler-repository", "", "a mirror of upstream's scheduler images (default: the operator's)")
	return f
}

// AddPrices gives a command the flag for Cluster.Prices.
func (f *Flags) AddPrices(command *cobra.Command) {
	command.Flags().StringVar(&f.prices, "prices", "", "a CSV of selector,hourly or a scrape of OpenCost (default: assumed rates)")
}

// Cluster is a live cluster or a snapshot, with what the operator would know of it.
type Cluster struct {
	lineup.Cluster
	// Clients is nil for a snapshot.
	Clients *connect.Clients

	// Added are the objects of the files that OpenWithin was given.
	Added  []runtime.Object
	Prices price.List

	flags   *Flags
	command *cobra.Command
}

// Open reads the snapshot, or connects to the cluster.
func (f *Flags) Open(command *cobra.Command) (*Cluster, error) {
	if err := f.checkInCluster(); err != nil {
		return nil, err
	}
	env, err := f.Environment()
	if err != nil {
		return nil, err
	}
	if f.binary != "" {
		if _, err := exec.LookPath(f.binary); err != nil {
			return nil, fmt.Errorf("--scheduler-binary: %w", err)
		}
	}
	c := &Cluster{flags: f, command: command}
	c.Cluster = lineup.Cluster{Env: env, Against: f.Against, Warn: func(format string, args ...any) {
		printer.Line(command.ErrOrStderr(), "warning: "+format, args...)
	}}
	c.ReadEdit = func(file string) ([]lineup.Entry, []input.Object, error) { return c.read(file, input.Anything) }
	c.Read = func(file string) ([]lineup.Entry, error) {
		entries, _, err := c.read(file, input.Configs)
		return entries, err
	}
	switch {
	case len(f.Snapshots) > 0:
		err = c.openFiles(command.Context())
	case env.APIServerVersion != nil:
		return nil, exit.Usagef("--kubernetes-version needs --snapshot; otherwise the cluster's version is used")
	default:
		err = c.openLive(command.Context())
	}
	if err != nil {
		return nil, err
	}
	return c, c.readConfigs(command.Context())
}

// OpenWithin is Open for a command that has a time limit and can add manifests. then reads the command's other files.
func (f *Flags) OpenWithin(command *cobra.Command, limit time.Duration, add []string, then func(context.Context, *Cluster) error) (c *Cluster, err error) {
	// What is opened keeps the context, so it must not end when this returns.
	ctx := command.Context()
	timed, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(limit, func() { cancel(simulation.ErrOutOfTime) }).Stop()
	command.SetContext(timed)
	defer func() {
		if command.SetContext(ctx); err != nil && errors.Is(context.Cause(timed), simulation.ErrOutOfTime) {
			err = errors.New("time ran out while the cluster was being read; allow more with --" + cmp.Or(command.Flag("timeout"), command.Flag("budget")).Name)
		}
	}()
	added, err := snapshot.ReadObjects(timed, add, command.InOrStdin())
	if err != nil {
		return nil, err
	}
	var prices price.List
	if f.prices != "" {
		if prices, err = price.Read(timed, f.prices, command.InOrStdin()); err != nil {
			return nil, err
		}
	}
	if c, err = f.Open(command); err != nil {
		return nil, err
	}
	if saved, ok := c.Source.(*snapshot.Files); ok && !saved.HasWorkloads() && len(add) == 0 {
		return nil, errors.New("the snapshot has no pods, so there is nothing to test; save the cluster's pods beside its nodes, or name workloads with --add")
	}
	c.Added, c.Prices = added, prices
	return c, then(timed, c)
}

// CheckStdin refuses more than one file that is standard input, among the flags' own and others.
func (f *Flags) CheckStdin(others ...[]string) error {
	paths := slices.Concat(append(others, f.Snapshots, []string{f.Against, f.prices})...)
	if len(slices.DeleteFunc(paths, func(path string) bool { return path != input.Stdin })) > 1 {
		return exit.Usagef("only one file can be standard input")
	}
	return nil
}

func (c *Cluster) openFiles(ctx context.Context) error {
	files, err := snapshot.Open(ctx, c.flags.Snapshots, c.command.InOrStdin())
	if err != nil {
		return err
	}
	// An older cluster is rehearsed with a scheduler that is still supported.
	if found := files.KubernetesVersion(); c.Env.APIServerVersion == nil && found != nil && found.Minor() >= upstream.OldestMinor {
		c.Env.APIServerVersion = found
	}
	c.Source = files
	return nil
}

func (c *Cluster) openLive(ctx context.Context) error {
	config, err := c.flags.Connection.RESTConfig()
	if err != nil {
		return err
	}
	if c.Clients, err = c.flags.Connection.Clients(); err != nil {
		return err
	}
	if c.Env, _, err = c.Clients.Environment(ctx); err != nil {
		return err
	}
	c.Revision = c.Clients.Revision
	c.Source, err = snapshot.Live(config)
	return err
}

func (c *Cluster) readConfigs(ctx context.Context) error {
	list, err := c.Source.List(ctx, v1alpha1.GroupVersion.WithResource(names.ConfigResource))
	if apierrors.IsForbidden(err) {
		if c.flags.Against == "" {
			c.Warn("you may not list the operator's configs, so the scheduler in use is taken to be the default one; name another with --against")
		}
		return nil
	}
	for _, object := range list.Objects {
		var config v1alpha1.KubeSchedulerOperatorConfig
		if err := salvage.Unmarshal(object.Data, &config); err != nil {
			return fmt.Errorf("reading config %s: %w", object.Name, err)
		}
		c.Configs = append(c.Configs, config)
	}
	return err
}

// read returns what a file has, and prints its problems.
func (c *Cluster) read(file string, wants input.Wanted) (entries []lineup.Entry, assignments []input.Object, err error) {
	verdicts, err := c.flags.Reader(c.command, wants).Read(c.Env, file)
	for _, v := range verdicts {
		if v.Assignment != nil {
			assignments = append(assignments, v.Assignment)
		} else {
			entries = append(entries, lineup.Entry{Label: v.Source, Config: v.Name, Revision: v.Revision})
		}
	}
	return entries, assignments, err
}
