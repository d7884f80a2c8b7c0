package simulation

import (
	"context"
	"errors"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/judge"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// forecaster restarts every workload in turn, and keeps the result.
type forecaster struct {
	*rehearsal
	// runsLeft share the remaining time. It is 0 if the sample is fixed.
	runsLeft int
	// every nth node of each pool and zone takes part. It is 1 unless the forecast is estimated.
	every int
	// brief leaves out the room to grow.
	brief bool
}

// make returns an unfinished forecast if time runs out. The workloads of findings are restarted even if they have no choice of nodes.
func (f *forecaster) make(ctx context.Context, side session.Side, findings []report.Finding) (report.Forecast, error) {
	forecast := report.Forecast{File: label(side), Estimated: f.every > 1}
	var placements []report.Placement
	for run := 1; run <= f.Runs; run++ {
		placement, err := f.once(ctx, side, findings, &forecast.Coverage, run)
		if errors.Is(err, errThinned) {
			f.runsLeft += len(placements)
			return f.make(ctx, side, findings)
		}
		if err != nil {
			if forecast.Unfinished, forecast.Coverage.OutOfTime = true, errors.Is(err, ErrOutOfTime); forecast.Coverage.OutOfTime {
				err = nil
			}
			return forecast, err
		}
		placements, f.runsLeft = append(placements, placement), f.runsLeft-1
	}
	forecast.Placement, forecast.Ranges = judge.Median(placements)
	return forecast, nil
}

// ForecastOnce runs a scenario on every nth node of a cluster as it is now, and undoes that.
func ForecastOnce(ctx context.Context, c *cluster.Cluster, side session.Side, scenario report.Scenario, every int) (report.Placement, error) {
	f := &forecaster{rehearsal: &rehearsal{Cluster: c, Options: Options{Scenario: scenario}}, every: every, brief: true}
	return f.once(ctx, side, nil, &report.Coverage{}, 1)
}

func (f *forecaster) once(ctx context.Context, side session.Side, findings []report.Finding, coverage *report.Coverage, run int) (placement report.Placement, err error) {
	s, revert, err := session.Open(f.Cluster, side)
	defer revert()
	if err != nil {
		return placement, err
	}
	if f.Scenario == report.Repack {
		_, err = repack(s).Run(ctx, s)
		return f.Placement(), err
	}
	if _, err = (scenario.Follow{}).Run(ctx, s); err != nil {
		return placement, err
	}
	whole := f.Placement()
	if f.every > 1 {
		f.thinOut()
	}
	workloads := slices.DeleteFunc(slices.Clone(f.Workloads), func(w *cluster.Workload) bool {
		return !restarts(s, w) && !slices.ContainsFunc(findings, func(found report.Finding) bool { return found.Workload == w.Name && !w.Added && w.Kind != cluster.Bare })
	})
	*coverage = report.Coverage{Workloads: len(workloads)}
	for _, w := range workloads {
		coverage.Pods += len(w.Movable())
	}
	var stalled []string
	keepPace := f.pacer(ctx, whole.Nodes)
	for _, w := range workloads {
		victims := len(f.Victims)
		refusals, err := turnOf(w).Run(ctx, s)
		if err == nil && len(f.Victims) > victims {
			_, err = scenario.Settle{}.Run(ctx, s)
		}
		if err != nil {
			return placement, err
		}
		if len(refusals) > 0 && w.Kind == cluster.Deployment {
			stalled = append(stalled, w.Name)
		}
		coverage.RehearsedPods, coverage.RehearsedWorkloads = min(coverage.Pods, coverage.RehearsedPods+len(w.Movable())), coverage.RehearsedWorkloads+1
		f.progress(Progress{Label: label(side), Run: run, Done: coverage.RehearsedPods, Pods: coverage.Pods})
		if err := keepPace(coverage.RehearsedPods, coverage.Pods); err != nil {
			return placement, err
		}
	}
	if placement = f.Placement(); f.every > 1 {
		return judge.Extrapolate(placement, whole), nil
	}
	if placement.Stalled = stalled; !f.ForOperator && !f.brief {
		placement.CannotGrow, err = cannotGrow(ctx, s, workloads)
	}
	return placement, err
}

func repack(s *session.Session) scenario.Repack {
	return scenario.Repack{Moves: func(p *cluster.Pod) bool {
		return p.Obstacle == "" && !p.Workload.Skipped && s.Side.For(p.Profile) != nil
	}}
}

// settleWhatIf finds out whether every pod has a node after a what-if, before anything else restarts.
func (v *verdict) settleWhatIf(ctx context.Context, whatIf *report.WhatIf) (*report.Fit, error) {
	fit := &report.Fit{}
	s, revert, err := session.Open(v.Cluster, v.candidate)
	defer revert()
	var refusals []session.Refusal
	switch {
	case err != nil:
	case v.Scenario == report.Repack:
		refusals, err = repack(s).Run(ctx, s)
	default:
		refusals, err = scenario.Follow{}.Run(ctx, s)
	}
	if err != nil {
		return fit, err
	}
	unplaced := map[string]int{}
	for _, refusal := range refusals {
		switch name := refusal.Pod.Workload.Name; {
		case !refusal.Pod.Displaced:
		case refusal.Cause == session.Unserved && !slices.ContainsFunc(v.findings, func(f report.Finding) bool { return f.Workload == name }):
			fit.NotCovered = report.AddNote(fit.NotCovered, name, "it needs a node, but not from this scheduler")
		case refusal.Cause == session.NotCovered:
			fit.NotCovered = report.AddNote(fit.NotCovered, name, refusal.Message)
		default:
			fit.Displaced, fit.DisplacedPods = report.AddNote(fit.Displaced, name, refusal.Message), fit.DisplacedPods+1
		}
		if refusal.Pod.Origin == "" {
			unplaced[refusal.Pod.Workload.Name]++
		}
	}
	for _, victim := range v.Victims {
		fit.Preempted = report.AddNote(fit.Preempted, victim.Workload.Name, "")
	}
	for _, scaled := range whatIf.Scaled {
		fit.Scaled = append(fit.Scaled, report.Scaled{Workload: scaled.Workload, Asked: scaled.Asked, Fit: new(max(0, scaled.Asked-unplaced[scaled.Workload]))})
	}
	return fit, nil
}

// restarts says whether a forecast has anything to learn from a workload.
func restarts(s *session.Session, w *cluster.Workload) bool {
	pods := w.Movable()
	if w.Skipped || w.Added || len(pods) == 0 || slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return p.Obstacle != "" || p.Refusal != "" }) {
		return false
	}
	if (w.Kind == cluster.DaemonSet || w.Kind == cluster.Bare) && !slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return p.Node == nil }) {
		return false
	}
	return s.Side.For(s.Prototype(w, pods[0]).Spec.SchedulerName) != nil
}

func turnOf(w *cluster.Workload) scenario.Scenario {
	pending := slices.DeleteFunc(w.Movable(), func(p *cluster.Pod) bool { return p.Node != nil })
	switch {
	case w.Kind == cluster.Bare || w.Kind == cluster.DaemonSet && len(pending) > 0:
		return scenario.Offer{Pending: pending}
	case w.Kind == cluster.Deployment || len(pending) == 0:
		return scenario.Restart{Workload: w}
	default:
		return scenario.After{First: scenario.Offer{Pending: pending}, Then: scenario.Restart{Workload: w}}
	}
}

// cannotGrow returns the workloads that have no room for one more pod.
func cannotGrow(ctx context.Context, s *session.Session, workloads []*cluster.Workload) (full []string, err error) {
	for _, w := range workloads {
		if !w.Scales() {
			continue
		}
		revert := s.Mark()
		refusals, err := scenario.Grow{Workload: w, Pods: 1}.Run(ctx, s)
		if revert(); err != nil {
			return nil, err
		}
		if len(refusals) > 0 && refusals[0].Cause == session.Refused {
			full = append(full, w.Name)
		}
	}
	return full, nil
}
