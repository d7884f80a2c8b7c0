// Package simulation replays a cluster's workloads through real schedulers, against a copy of the cluster held in memory.
// It knows neither the command line nor the operator: both give it a source, and a way to run schedulers.
package simulation

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Scheduler is what the rehearsal has to know of one that takes part. It runs with the file that ConfigFor returns.
type Scheduler struct {
	// Label names it in the report.
	Label string `json:"label"`
	// Profiles are the real names of its profiles, in the order of its file.
	Profiles     []string `json:"profiles"`
	HasExtenders bool     `json:"hasExtenders,omitempty"`
	// Filtering is the same for schedulers that differ only in scoring.
	Filtering string `json:"filtering"`
}

// SchedulerOf describes a revision.
func SchedulerOf(label string, revision *revisions.Revision) Scheduler {
	return Scheduler{Label: label, Profiles: revision.Profiles, HasExtenders: revision.HasExtenders(), Filtering: revision.FilteringDigest()}
}

// Stage is where a rehearsal takes place.
type Stage struct {
	Source snapshot.Source
	// Listener is on 127.0.0.1. The rehearsal closes it.
	Listener net.Listener
	// Credentials has a token for each of Schedulers, of which the first is the baseline.
	Credentials apiserver.Credentials
	Schedulers  []Scheduler
	// Launch, unless it is nil because they all run already, runs the nth scheduler until ctx ends. It returns
	// when the process has gone, and says why.
	Launch func(ctx context.Context, n int) error
	// Elsewhere are the profiles that other schedulers provide, so that a candidate may drop them.
	Elsewhere []string
}

// Options say what is rehearsed.
type Options struct {
	Scenario report.Scenario `json:"scenario"`
	// Runs is at least one.
	Runs int `json:"runs"`
	// Limit bounds one run of one scheduler. What it has found by then counts.
	Limit time.Duration `json:"limit"`
	// VerdictOnly leaves out the baseline's forecast, and ends a run soon after its first finding.
	VerdictOnly bool `json:"verdictOnly,omitempty"`

	// Add has nodes, pods and their controllers, typed and defaulted. WithoutNodes, unless nil, selects nodes to remove.
	Add          []runtime.Object `json:"-"`
	WithoutNodes labels.Selector  `json:"-"`
	// Progress, if set, is called often.
	Progress func(Progress) `json:"-"`
}

// Progress is how far one run of one scheduler has come.
type Progress struct {
	Label string `json:"label"`
	Run   int    `json:"run"`
	Done  int    `json:"done"`
	Pods  int    `json:"pods"`
}

// Run rehearses each candidate. A candidate that fails is reported; an error means that none could be judged.
func Run(ctx context.Context, stage Stage, options Options) (*report.Report, error) {
	s, err := open(ctx, stage)
	if err != nil {
		return nil, err
	}
	defer s.close()
	result := &report.Report{Scenario: options.Scenario, Runs: options.Runs, Today: report.Forecast{Placement: s.world.placement()}}
	result.Gaps = slices.Concat(s.world.nodeGaps, s.world.podGaps)
	if result.WhatIf, err = s.world.change(options.Add, options.WithoutNodes); err != nil {
		return nil, err
	}

	// The first scheduler should list the pods as its scenario starts.
	s.world.reset(options.Scenario, stage.Schedulers[0].Profiles)
	baseline := s.player(0)
	if !options.VerdictOnly {
		baseline.start()
		if len(stage.Schedulers) > 1 {
			s.player(1).launch()
		}
		forecast, err := s.playAll(ctx, baseline, nil, options)
		if err != nil {
			return nil, err
		}
		result.Baseline = forecast.Forecast
	}
	for n := 1; n < len(stage.Schedulers); n++ {
		candidate, err := s.playAll(ctx, s.player(n), baseline, options)
		if s.player(n).stop(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			candidate.Error = err.Error()
		}
		// The watch for stranded pods asks about particular pods, which no argument can stand in for.
		candidate.OnlyScoring = stage.Schedulers[n].Filtering == baseline.Filtering && options.Scenario != report.Pending
		// The operator's question is whether anything in the cluster comes to harm, and in an empty one nothing does.
		candidate.Verdict, candidate.Reason = s.world.verdictOn(candidate, result.WhatIf != nil, !options.VerdictOnly)
		result.Candidates = append(result.Candidates, candidate)
	}
	return result, nil
}

// playAll plays the scenario as often as asked. On an error it returns what the runs had found until then.
func (s *session) playAll(ctx context.Context, player, referee *player, options Options) (report.Candidate, error) {
	var runs []*play
	for run := range options.Runs {
		p := &play{session: s, player: player, referee: referee, options: options, run: run + 1}
		runs = append(runs, p)
		if err := p.perform(ctx); err != nil {
			return summarize(player.Label, runs), err
		}
	}
	return summarize(player.Label, runs), nil
}

// session is a virtual cluster, and the schedulers that watch it.
type session struct {
	cluster *apiserver.Cluster
	world   *world
	players []*player
	// elsewhere is Stage.Elsewhere.
	elsewhere []string
	// copies counts the pods that have been offered.
	copies int
}

func open(ctx context.Context, stage Stage) (*session, error) {
	cluster, err := apiserver.Serve(ctx, stage.Listener, stage.Credentials, stage.Source)
	if err != nil {
		_ = stage.Listener.Close()
		return nil, err
	}
	s := &session{cluster: cluster, elsewhere: stage.Elsewhere}
	for n, scheduler := range stage.Schedulers {
		s.players = append(s.players, newPlayer(ctx, cluster, n, scheduler, stage.Launch))
	}
	if s.world, err = loadWorld(ctx, cluster, stage.Source); err != nil {
		s.close()
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	return s, nil
}

func (s *session) player(n int) *player { return s.players[n] }

func (s *session) close() {
	for _, p := range s.players {
		p.stop()
	}
	s.cluster.Close()
}
