package simulation

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/judge"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

const (
	// A verdict is decided by its first finding. It goes on this long, to name more of the harm.
	operatorsPatience = 3 * time.Second
	previewsPatience  = 15 * time.Second
	// Up to fewPods, the operator is as patient as a preview, so that a busy node does not change which harm it names.
	fewPods = 500
	// maxPending and maxIdle bound the pods of one workload that are offered, so that a long queue hides no other workload.
	maxPending = 10
	maxIdle    = 10
)

// verdict takes each workload alone, against the cluster as it is today.
type verdict struct {
	*rehearsal
	candidate session.Side
	// ruled is true if pod rules may make a pod differ between the sides.
	ruled   bool
	changes map[[2]string]judge.Change

	coverage report.Coverage
	findings []report.Finding
	// doubts is true if the edit could affect a workload that was not covered.
	doubts, tooSlow bool
	firstFindingAt  time.Time
	// unseen are the workloads whose templates stand in for their pods.
	unseen []string
}

func newVerdict(r *rehearsal, candidate session.Side) *verdict {
	return &verdict{rehearsal: r, candidate: candidate, ruled: r.HasRules() || !r.Edit.Empty(), changes: map[[2]string]judge.Change{}}
}

func (v *verdict) decide(ctx context.Context, whatIf *report.WhatIf) report.Candidate {
	in := judge.Circumstances{LacksNodes: len(v.NodeGaps) > 0, LacksPods: len(v.PodGaps) > 0, WhatIf: whatIf != nil, NeedsPods: !v.ForOperator}
	result := report.Candidate{Forecast: report.Forecast{File: label(v.candidate), Unfinished: true}}
	// The watch for stranded pods asks about particular pods, for which no argument can stand in.
	result.OnlyScoring = v.Scenario != report.Pending && v.Edit.Empty() &&
		reflect.DeepEqual(v.candidate.Schedulers[0].Describe().Filtering, v.baseline.Schedulers[0].Describe().Filtering)

	err := v.askAll(ctx)
	if err == nil && whatIf != nil && !v.tooSlow {
		result.WhatIf, err = v.settleWhatIf(ctx, whatIf)
		in.Displaced, in.Unsettled = result.WhatIf.DisplacedPods, len(result.WhatIf.NotCovered) > 0
	}
	if v.coverage.OutOfTime = v.coverage.OutOfTime || errors.Is(err, ErrOutOfTime); err != nil && !errors.Is(err, ErrOutOfTime) {
		result.Error = err.Error()
	}
	slices.SortFunc(v.coverage.NotCovered, func(a, b report.Note) int { return cmp.Compare(a.Workload, b.Workload) })
	slices.SortFunc(v.findings, worstFirst)
	result.Coverage, result.Findings, in.Doubts = v.coverage, append([]report.Finding{}, v.findings...), v.doubts
	result.Verdict, result.Reason = judge.Verdict(result, in)
	return result
}

func worstFirst(a, b report.Finding) int {
	rank := func(f report.Finding) int {
		switch {
		case f.OnScaleUp:
			return 2
		case f.OnRollout:
			return 1
		default:
			return 0
		}
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Pods, a.Pods), cmp.Compare(a.Workload, b.Workload), cmp.Compare(b.Problem, a.Problem))
}

func (v *verdict) askAll(ctx context.Context) error {
	_, revert, err := session.Open(v.Cluster, v.candidate)
	defer revert()
	if err != nil {
		return err
	}
	if v.Scenario == report.Pending {
		return v.askOfPending(ctx)
	}
	subjects := v.subjects()
	for _, s := range sample(subjects) {
		if err := v.checkScoring(ctx, s); err != nil || v.tooSlow {
			return err
		}
	}
	subjects = slices.DeleteFunc(subjects, func(s *subject) bool {
		if !s.needsQuestions() {
			v.account(s, obstacleTo(s), false)
		}
		return !s.needsQuestions()
	})
	likeliestFirst(subjects)
	for _, s := range subjects {
		if v.coverage.OutOfTime = v.hasHeardEnough(); v.coverage.OutOfTime {
			return nil
		}
		doubt, err := v.askOf(ctx, s)
		if err != nil {
			return err
		}
		v.account(s, doubt, true)
	}
	return nil
}

func (v *verdict) hasHeardEnough() bool {
	patience := previewsPatience
	if v.ForOperator && v.coverage.Pods > fewPods {
		patience = operatorsPatience
	}
	return len(v.findings) > 0 && time.Since(v.firstFindingAt) > patience
}

func obstacleTo(s *subject) string {
	if i := slices.IndexFunc(s.pods, func(p *cluster.Pod) bool { return p.Obstacle != "" }); i >= 0 {
		return s.pods[i].Obstacle
	}
	return ""
}

// account counts a workload. doubt says why it was not covered, and matters says whether the edit could affect it.
func (v *verdict) account(s *subject, doubt string, matters bool) {
	if doubt == "" || v.hasFinding(s.Name, report.Unschedulable) {
		v.coverage.RehearsedPods, v.coverage.RehearsedWorkloads = v.coverage.RehearsedPods+s.size(), v.coverage.RehearsedWorkloads+1
	} else {
		v.coverage.NotCovered, v.doubts = append(v.coverage.NotCovered, report.Note{Workload: s.Name, Pods: s.size(), Message: doubt}), v.doubts || matters
	}
	v.progress(Progress{Label: label(v.candidate), Done: v.coverage.RehearsedPods, Pods: v.coverage.Pods})
}

func (v *verdict) hasFinding(workload string, problem report.Problem) bool {
	return slices.ContainsFunc(v.findings, func(f report.Finding) bool { return f.Workload == workload && f.Problem == problem })
}

// find adds to the finding of the same workload, problem and owner, if there is one.
func (v *verdict) find(found report.Finding) {
	if len(v.findings) == 0 {
		v.firstFindingAt = time.Now()
	}
	if i := slices.IndexFunc(v.findings, func(f report.Finding) bool {
		return f.Workload == found.Workload && f.Problem == found.Problem && f.Owner == found.Owner
	}); i < 0 {
		v.findings = append(v.findings, found)
	} else if known := &v.findings[i]; known.OnScaleUp == found.OnScaleUp && known.OnRollout == found.OnRollout {
		known.Pods += found.Pods
	}
}

// askOf asks whether a lost pod can be replaced, whether the workload can be rolled, and whether it can grow. It returns
// why the workload is not covered, if it is not.
func (v *verdict) askOf(ctx context.Context, s *subject) (doubt string, err error) {
	if roomy, err := v.hasRoomToSpare(ctx, s); roomy || err != nil {
		return "", err
	}
	var placed, pending []*cluster.Pod
	for _, p := range s.affected {
		if p.Node == nil {
			pending = append(pending, p)
		} else {
			placed = append(placed, p)
		}
	}
	longQueue := len(pending) > maxPending
	waiting := scenario.Offer{Pending: newest(pending), Due: s.Workload}
	ask := func(question scenario.Scenario, as report.Finding) {
		if err == nil {
			var more string
			more, err = v.compare(ctx, s, question, as)
			doubt = cmp.Or(doubt, more)
		}
	}
	harmless := func() bool { return !v.hasFinding(s.Name, report.Unschedulable) && doubt == "" }

	if len(pending) > 0 || s.HasDue() {
		ask(waiting, report.Finding{})
	}
	for _, lost := range v.losses(s, placed) {
		ask(lost, report.Finding{})
	}
	surge, _ := s.Strategy.Limits(len(s.pods))
	switch {
	case !harmless() || longQueue || len(s.affected) == 0 || s.Kind == cluster.Bare:
	case s.Kind == cluster.DaemonSet && surge > 0:
		ask(scenario.Surge(placed), report.Finding{OnRollout: true})
	case s.Kind == cluster.Deployment || s.Kind != cluster.DaemonSet && len(s.pods) > 1:
		ask(scenario.After{First: scenario.Offer{Due: s.Workload}, Then: scenario.Restart{Workload: s.Workload}}, report.Finding{OnRollout: true})
	}
	if more := 1; harmless() && s.grows && s.Scales() && !longQueue {
		if len(s.pods) == 0 && !s.HasDue() {
			more = min(s.Idle, maxIdle)
		}
		ask(scenario.After{First: waiting, Then: scenario.Grow{Workload: s.Workload, Pods: more}}, report.Finding{OnScaleUp: true})
	}
	return doubt, err
}

func newest(pods []*cluster.Pod) []*cluster.Pod {
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(b.Created, a.Created) })
	return pods[:min(len(pods), maxPending)]
}

// losses has each pod lost alone. Independent pods of a DaemonSet are lost together, since each has a node of its own.
func (v *verdict) losses(s *subject, placed []*cluster.Pod) (losses []scenario.Lose) {
	if s.Kind == cluster.DaemonSet && s.independent && len(placed) > 1 {
		return []scenario.Lose{placed[:1], placed[1:]}
	}
	for i := range placed {
		losses = append(losses, placed[i:i+1])
	}
	return losses
}

// outcome is what came of one run of a scenario.
type outcome struct {
	refusals []session.Refusal
	// misplaced says where the scheduler could put a pod that cannot run there, and unbound that it bound one without its claims.
	misplaced, unbound string
	slowest            time.Duration
}

// try runs a scenario under one side, and undoes it. offering may be nil.
func (v *verdict) try(ctx context.Context, side session.Side, question scenario.Scenario, offering func(*session.Session, *cluster.Pod) (string, error)) (o outcome, err error) {
	s, revert, err := session.Open(v.Cluster, side)
	defer revert()
	if err != nil {
		return o, err
	}
	if offered := 0; offering != nil {
		s.Offering = func(_ context.Context, p *cluster.Pod) (err error) {
			if offered++; o.misplaced == "" && (offered <= maxExamined || p.HasClaims) {
				o.misplaced, err = offering(s, p)
			}
			return err
		}
	}
	s.Answered = func(p *cluster.Pod, answer scheduler.Answer) {
		v.progress(Progress{Label: label(v.candidate), Done: v.coverage.RehearsedPods, Pods: v.coverage.Pods})
		if o.slowest = max(o.slowest, answer.Took); p.Node != nil && p.HasClaims {
			o.unbound = cmp.Or(o.unbound, v.boundWithoutClaims(p))
		}
	}
	o.refusals, err = question.Run(ctx, s)
	return o, err
}

// compare runs a scenario under the candidate, and under the baseline only if that goes wrong. Where ties between nodes
// could decide, the harm has to show twice in three runs.
func (v *verdict) compare(ctx context.Context, s *subject, question scenario.Scenario, as report.Finding) (doubt string, err error) {
	var examine func(*session.Session, *cluster.Pod) (string, error)
	if lost, together := question.(scenario.Lose); s.lenient && (!together || len(lost) == 1) {
		examine = func(here *session.Session, p *cluster.Pod) (string, error) { return v.misplacement(ctx, here, p) }
	}
	as.Workload = s.Name
	for round, shown := 0, 0; round < 3 && (round == 0 || shown > 0); round++ {
		own, err := v.try(ctx, v.candidate, question, examine)
		if examine = nil; err != nil {
			return "", err
		}
		if as.Problem, as.Pods, as.Message = report.Misplaced, 1, own.misplaced; own.misplaced != "" {
			v.find(as)
		}
		own.refusals = slices.DeleteFunc(own.refusals, func(refusal session.Refusal) bool {
			serving := v.candidate.For(refusal.Pod.Profile)
			why := judge.Doubt(refusal, serving != nil && serving.Describe().HasExtenders)
			doubt = cmp.Or(doubt, why)
			return why != "" || refusal.Cause == session.Unserved && slices.Contains(v.elsewhere, refusal.Pod.Profile)
		})
		if len(own.refusals) == 0 && own.unbound == "" {
			continue
		}
		base, err := v.try(ctx, v.baseline, question, v.unsuitableOnly(ctx))
		if err != nil {
			return "", err
		}
		if as.Message = own.unbound; round == 0 && own.unbound != "" && base.unbound == "" {
			v.find(as)
		}
		if _, surges := question.(scenario.Surge); surges && s.Strategy.Halts(len(base.refusals), len(s.pods)) {
			return doubt, nil
		}
		harmed, why := judge.Harm(own.refusals, base.refusals)
		switch doubt = cmp.Or(doubt, why); {
		case len(harmed) == 0:
		case base.misplaced != "" && harmed[0].Cause != session.Unserved:
			if len(s.pods) > 0 {
				doubt = cmp.Or(doubt, "it was refused, and "+base.misplaced)
			}
			return doubt, nil
		case shown > 0:
			as.Problem, as.Pods, as.Message = report.Unschedulable, len(harmed), harmed[0].Message
			v.find(as)
			return doubt, nil
		default:
			shown++
		}
	}
	return doubt, nil
}

// askOfPending asks about the pods that are pending now, each alone.
func (v *verdict) askOfPending(ctx context.Context) error {
	var subjects []*subject
	for _, w := range v.Workloads {
		s := &subject{Workload: w, pods: newest(slices.DeleteFunc(w.Movable(), func(p *cluster.Pod) bool {
			return p.Node != nil || w.Skipped || v.OnlySent && !p.SentByRule || !v.concerns(p.Profile, p.Profile, false)
		}))}
		if len(s.pods) > 0 {
			subjects, v.coverage.Pods, v.coverage.Workloads = append(subjects, s), v.coverage.Pods+len(s.pods), v.coverage.Workloads+1
		}
	}
	for _, s := range subjects {
		doubt := ""
		for i, p := range s.pods {
			why, err := v.compare(ctx, s, scenario.Offer{Pending: s.pods[i : i+1]}, report.Finding{Owner: p.Owner})
			if doubt = cmp.Or(doubt, why); err != nil {
				return err
			}
		}
		v.account(s, doubt, true)
	}
	return nil
}
