package simulation

import (
	"context"
	"fmt"
	"net"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Setup is what a simulation runs on.
type Setup struct {
	Source snapshot.Source
	// Listener is on 127.0.0.1. The simulation closes it.
	Listener net.Listener
	// Credentials has a token for each of Schedulers.
	Credentials apiserver.Credentials
	// Schedulers are the baseline, the candidates, and then as many as Beside says that run beside each of those.
	Schedulers []scheduler.Description
	Beside     int
	// Launch, unless it is nil because they all run already, runs the nth scheduler until ctx ends. It returns
	// when the process has gone, and says why.
	Launch func(ctx context.Context, n int) error
	// Elsewhere are the profiles that other schedulers provide, so that a candidate may drop them.
	Elsewhere []string
}

// Compared returns the schedulers of a setup as they must run to be compared with each other.
func Compared(schedulers []scheduler.Description) []scheduler.Description {
	differ := slices.ContainsFunc(schedulers, func(d scheduler.Description) bool { return !reflect.DeepEqual(d.Filtering, schedulers[0].Filtering) })
	schedulers = slices.Clone(schedulers)
	for i := range schedulers {
		schedulers[i].Lists = schedulers[i].Lists || differ
	}
	if len(schedulers) == 2 && !schedulers[0].Custom && schedulers[0].Process == schedulers[1].Process {
		schedulers[0].Guest = true
	}
	return schedulers
}

// GuestConfig returns which of the schedulers' files is that of the nth one's guest, or nothing.
func GuestConfig(schedulers []scheduler.Description, n int, config func(n int) string) string {
	if n == 0 || !schedulers[n-1].Guest {
		return ""
	}
	return config(n - 1)
}

// Simulation is a copy of a cluster, and the schedulers that watch it. Each starts when it is first asked something.
type Simulation struct {
	*cluster.Cluster
	Processes []*scheduler.Process
	setup     Setup
	server    *apiserver.Server
}

// Start reads the cluster. added are the objects of a what-if, as for cluster.Load.
func Start(ctx context.Context, setup Setup, added ...runtime.Object) (*Simulation, error) {
	store := apiserver.NewStore(ctx, setup.Source)
	server, err := apiserver.Serve(setup.Listener, setup.Credentials, store)
	if err != nil {
		_ = setup.Listener.Close()
		return nil, err
	}
	s := &Simulation{setup: setup, server: server}
	for n, description := range setup.Schedulers {
		var launch func(context.Context) error
		if setup.Launch != nil {
			launch = func(ctx context.Context) error { return setup.Launch(ctx, n) }
		}
		s.Processes = append(s.Processes, scheduler.NewProcess(ctx, description, store, server.Clients[n], launch))
	}
	options := cluster.LoadOptions{Added: added}
	for _, d := range setup.Schedulers {
		options.WholePods, options.ServesGKE = options.WholePods || d.Custom, options.ServesGKE || d.Serves(podinfo.GKEScheduler)
	}
	if s.Cluster, err = cluster.Load(ctx, store, setup.Source, options); err != nil {
		s.Close()
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	for _, process := range s.Processes {
		process.ReportTo(s.Cluster)
	}
	return s, nil
}

// Side is the nth scheduler and those beside it, with the cluster's assignments as an edit leaves them.
func (s *Simulation) Side(n int, edit cluster.Edit) session.Side {
	side := session.Side{Schedulers: []scheduler.Scheduler{s.Processes[n]}}
	if description := s.setup.Schedulers[n]; description.Guest {
		side.Schedulers[0] = s.Processes[n+1].Guest(description)
	}
	for _, process := range s.Processes[len(s.Processes)-s.setup.Beside:] {
		side.Schedulers = append(side.Schedulers, process)
	}
	schedulers := side
	side.Assignments = s.Assignments(edit, func(profile string) bool {
		return schedulers.For(profile) != nil || slices.Contains(s.setup.Elsewhere, profile)
	})
	return side
}

// Close stops the schedulers that were launched here, and the server.
func (s *Simulation) Close() {
	for _, process := range s.Processes {
		process.Stop()
	}
	s.server.Close()
}
