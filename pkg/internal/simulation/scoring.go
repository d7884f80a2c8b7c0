package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/judge"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// sample has one workload of each kind, and a few more from all over the cluster.
func sample(subjects []*subject) (chosen []*subject) {
	const kinds, others = 100, 10
	met := map[string]bool{}
	for i, s := range subjects {
		if kind := kindOf(s.Workload); !met[kind] && len(met) < kinds || i%(len(subjects)/others+1) == 0 {
			met[kind], chosen = true, append(chosen, s)
		}
	}
	return chosen
}

// checkScoring has one of a workload's pods placed with scoring and extenders as they are configured. That shows whether
// they fail, or are far too slow.
func (v *verdict) checkScoring(ctx context.Context, s *subject) error {
	var question scenario.Scenario
	as := report.Finding{Workload: s.Name}
	switch i := slices.IndexFunc(s.pods, func(p *cluster.Pod) bool { return p.Node != nil }); {
	case i >= 0:
		question = scenario.Lose(s.pods[i : i+1])
	case len(s.pods) > 0:
		question = scenario.Offer{Pending: s.pods[:1]}
	case s.Scales():
		question, as.OnScaleUp = scenario.Grow{Workload: s.Workload, Pods: 1}, true
	default:
		return nil
	}
	own, err := v.quickest(ctx, v.candidate, question, judge.SlowAnswer)
	if v.pace.note(own.slowest); err != nil {
		return err
	}
	if own.slowest > judge.SlowAnswer {
		base, err := v.quickest(ctx, v.baseline, question, 0)
		if v.tooSlow = err == nil && judge.TooSlow(own.slowest, base.slowest); v.tooSlow {
			v.find(report.Finding{Workload: s.Name, Problem: report.TooSlow, Pods: s.size(), Message: fmt.Sprintf(
				"the scheduler takes %s for one pod, and the baseline %s", own.slowest.Round(100*time.Millisecond), base.slowest.Round(time.Millisecond))})
		}
		return err
	}
	if !s.needsQuestions() && slices.ContainsFunc(own.refusals, func(r session.Refusal) bool { return r.Cause == session.Failed }) {
		_, err = v.compare(ctx, s, question, as)
	}
	return err
}

// quickest tries up to three times, since a busy machine can delay one answer.
func (v *verdict) quickest(ctx context.Context, side session.Side, question scenario.Scenario, enough time.Duration) (best outcome, err error) {
	for trial := 0; err == nil && trial < 3 && (trial == 0 || best.slowest > enough); trial++ {
		var o outcome
		if o, err = v.try(ctx, side, question, nil); trial == 0 || o.slowest < best.slowest {
			best = o
		}
	}
	return best, err
}
