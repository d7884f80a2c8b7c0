// Package simulation rehearses an edit with real schedulers, against a copy of the cluster that is held in memory. It knows
// neither the command line nor the operator: both give it a source, and a way to run schedulers.
package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// Options say what is rehearsed.
type Options struct {
	Scenario report.Scenario `json:"scenario"`
	// Runs is how often a forecast is made, at least once.
	Runs int `json:"runs"`
	// Limit bounds the whole rehearsal. What it has found by then counts.
	Limit time.Duration `json:"limit"`
	// NoForecast stops at the verdict.
	NoForecast bool `json:"noForecast,omitempty"`
	// ForOperator stops soon after the first finding, and makes a forecast only for a harmless candidate.
	ForOperator bool `json:"forOperator,omitempty"`
	// OnlySent limits the scenario Pending to the pods whose scheduler a pod rule has chosen. The baseline is asked what its
	// default profile would do with them.
	OnlySent bool `json:"onlySent,omitempty"`
	// Prices are what the forecasts' costs go by.
	Prices price.List `json:"prices,omitzero"`
	// Edit comes with each candidate.
	Edit   cluster.Edit   `json:"edit,omitzero"`
	WhatIf cluster.WhatIf `json:"-"`
	// Progress, if set, is called often.
	Progress func(Progress) `json:"-"`
	// Decided, if set, is given the report before the forecast that ForOperator makes. It must not keep the report.
	Decided func(*report.Report) `json:"-"`
}

// Progress is how far a verdict, or one run of a forecast, has come.
type Progress struct {
	Label string `json:"label"`
	// Run is 0 for the verdict.
	Run  int `json:"run"`
	Done int `json:"done"`
	Pods int `json:"pods"`
}

func (o Options) progress(now Progress) {
	if o.Progress != nil {
		o.Progress(now)
	}
}

// ErrOutOfTime is the cause of a context that ends with Options.Limit.
var ErrOutOfTime = errors.New("out of time")

// Run rehearses each candidate. A candidate that fails is reported; an error means that none could be judged.
func Run(ctx context.Context, setup Setup, options Options) (*report.Report, error) {
	timed, cancel := context.WithTimeoutCause(ctx, options.Limit, ErrOutOfTime)
	defer cancel()
	s, err := Start(timed, setup, options.WhatIf.Add...)
	if errors.Is(context.Cause(timed), ErrOutOfTime) && err != nil {
		err = errors.New("time ran out while the cluster was being read")
	}
	if err != nil {
		return nil, err
	}
	defer s.Close()
	r := &rehearsal{Cluster: s.Cluster, Options: options, elsewhere: setup.Elsewhere, baseline: s.Side(0, cluster.Edit{})}
	for n := 1; n < len(setup.Schedulers)-setup.Beside; n++ {
		r.candidates = append(r.candidates, s.Side(n, options.Edit))
	}
	if options.OnlySent {
		r.baseline.Schedulers[0] = asDefault{r.baseline.Schedulers[0], setup.Schedulers[1].Profiles}
	}
	r.warm = func(n int) {
		if !setup.Schedulers[n].Guest {
			s.Processes[n].Admit()
		}
	}
	r.retire = func(n int) { s.Processes[n].Stop() }
	result, err := r.run(timed)
	return result, cmp.Or(context.Cause(ctx), err)
}

// rehearsal compares candidates with a baseline.
type rehearsal struct {
	*cluster.Cluster
	Options
	baseline   session.Side
	candidates []session.Side
	elsewhere  []string
	// warm starts the nth scheduler ahead of its first question, and retire stops it after its last.
	warm, retire func(n int)
	pace         pace
}

func (r *rehearsal) run(ctx context.Context) (result *report.Report, err error) {
	r.Price(r.Prices)
	result = &report.Report{
		Scenario: r.Scenario, Runs: r.Runs, Today: report.Forecast{Placement: r.Placement()}, Gaps: slices.Concat(r.NodeGaps, r.PodGaps),
		Baseline: report.Forecast{File: label(r.baseline), Unfinished: true},
	}
	if result.WhatIf, err = r.Change(r.WhatIf); err != nil {
		return nil, err
	}
	result.Prices = r.Price(r.Prices) // A what-if may have added nodes.
	if r.ForOperator && len(r.Unread) > 0 {
		return nil, fmt.Errorf("it may not list %s", wording.Series(r.Unread))
	}
	forecasts := !r.NoForecast && !r.ForOperator
	if r.warm(min(1, len(r.candidates))); forecasts {
		r.warm(0)
	}
	verdicts := make([]*verdict, len(r.candidates))
	for i, side := range r.candidates {
		verdicts[i] = newVerdict(r, side)
		candidate := verdicts[i].decide(ctx, result.WhatIf)
		result.Candidates, result.Notes = append(result.Candidates, candidate), r.notes(verdicts[i])
	}
	if r.ForOperator && !r.NoForecast && r.Scenario != report.Pending && result.Candidates[0].Verdict == report.Safe {
		r.forecastForOperator(ctx, result)
	}
	if !forecasts {
		return result, nil
	}

	f := r.planForecasts(ctx)
	if result.Baseline, err = f.make(ctx, r.baseline, nil); err != nil {
		return nil, err
	}
	r.retire(0)
	for i, side := range r.candidates {
		candidate := &result.Candidates[i]
		if candidate.Error == "" && !verdicts[i].tooSlow {
			// A forecast never changes a verdict.
			coverage := candidate.Coverage
			candidate.Forecast, _ = f.make(ctx, side, candidate.Findings)
			candidate.Coverage = coverage
			candidate.LostRedundancy = result.LostRedundancy(candidate.Forecast)
		}
		r.retire(i + 1)
	}
	return result, nil
}

func label(side session.Side) string { return side.Schedulers[0].Describe().Label }

// notes say what a verdict has had to assume.
func (r *rehearsal) notes(v *verdict) []string {
	notes := r.Assumptions()
	if len(v.unseen) > 0 {
		notes = append(notes, fmt.Sprintf("No running pod shows what webhooks add to the pods of %s, such as %s. The templates were used as they are.",
			wording.Count(len(v.unseen), "workload"), v.unseen[0]))
	}
	if len(r.Edit.Rules)+len(r.Edit.ClusterRules) > 0 && len(r.Edit.OptIn) == 0 && !r.OptedIn() {
		notes = append(notes, "No namespace has opted in to pod rules, so the rules change nothing. Name those that will with --opt-in.")
	}
	return notes
}

// pace has the times of a sample's answers.
type pace []time.Duration

func (p *pace) note(took time.Duration) { *p = append(*p, took) }

func (p *pace) median() time.Duration {
	if len(*p) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(*p))[len(*p)/2]
}

// kindOf is the same for workloads that a scheduler would hardly tell apart.
func kindOf(w *cluster.Workload) string {
	if len(w.Pods) == 0 {
		return "idle"
	}
	p := w.Pods[0]
	var key strings.Builder
	fmt.Fprint(&key, w.Kind, p.Profile, p.HasClaims, len(p.Ports) > 0)
	for _, request := range p.Requests {
		key.WriteString(" " + string(request.Name))
	}
	return key.String()
}
