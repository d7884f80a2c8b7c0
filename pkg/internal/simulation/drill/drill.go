// Package drill finds out what happens when nodes go: in a drain, an outage or an upgrade. It moves only the displaced pods,
// in a copy of the cluster, and tries a remedy for each failure.
package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// Options say which drills are run.
type Options struct {
	// Kind is empty for a drain of each node, and an outage of each zone and of all spot nodes.
	Kind report.DrillKind `json:"kind,omitempty"`
	// Nodes is a label selector. Each, unless it is empty, is a label for each of whose values there is one drill.
	Nodes string `json:"nodes,omitempty"`
	Each  string `json:"each,omitempty"`
	// MaxSurge and MaxUnavailable are an upgrade's. One is positive.
	MaxSurge       int `json:"maxSurge,omitempty"`
	MaxUnavailable int `json:"maxUnavailable,omitempty"`
	// Dropped are the profiles that the schedulers no longer provide.
	Dropped []string `json:"dropped,omitempty"`
	// Of Common, the limit, the edit and the added objects count. Its progress is in drills, not in pods.
	Common simulation.Options `json:"-"`
}

const (
	// maxTrials bounds the runs in which one drill's remedies are found and confirmed.
	maxTrials = 8
	// Ties and the order of pods decide whether new nodes suffice. So a drill of few pods must pass several times with them.
	fewPods, confirmations = 200, 3
	// A drill of more than manyPods is not run again with them. It gets its nodes as an autoscaler would add them.
	manyPods = 2000
)

// driller has what all drills share.
type driller struct {
	*session.Session
	options    Options
	budgets    *cluster.Budgets
	daemonSets []*cluster.Workload
	types      []*nodeType
	autoscaler string
	// gap is a sign that the snapshot is incomplete.
	gap string
	// serial numbers the new nodes.
	serial       int
	done, drills int
}

// Run runs the drills with all of the setup's schedulers side by side. An error means that none could be judged.
func Run(ctx context.Context, setup simulation.Setup, options Options) (*report.Drills, error) {
	timed, cancel := context.WithTimeoutCause(ctx, options.Common.Limit, simulation.ErrOutOfTime)
	defer cancel()
	setup.Beside = len(setup.Schedulers) - 1
	s, err := simulation.Start(timed, setup, options.Common.WhatIf.Add...)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	result, err := run(timed, s.Cluster, s.Side(0, options.Common.Edit), options)
	return result, cmp.Or(context.Cause(ctx), err)
}

func run(ctx context.Context, c *cluster.Cluster, side session.Side, options Options) (*report.Drills, error) {
	d, plans, err := begin(ctx, c, side, options)
	if err != nil {
		return nil, err
	}
	result := &report.Drills{Scheduler: side.Schedulers[0].Describe().Label, Autoscaler: d.autoscaler, Gaps: d.gaps(), Notes: d.notes()}
	if len(result.Gaps) > 0 {
		d.gap = "the snapshot is incomplete"
	}
	verdicts, alone := map[*cluster.Node]report.DrillVerdict{}, map[*cluster.Node]report.DrillVerdict{}
	var drained []*cluster.Node
	var broken error
	for _, p := range plans {
		drill := report.Drill{Kind: p.kind, Target: p.target, Nodes: namesOf(p.nodes), Problems: []report.Damage{}}
		if broken == nil {
			broken = d.drill(ctx, p, &drill)
		}
		if drill.Verdict == "" {
			drill.Verdict, drill.Reason = report.CannotTell, reasonOf(broken)
		}
		for _, n := range p.nodes {
			if verdicts[n] = drill.Verdict; p.kind == report.Drain && len(p.nodes) == 1 {
				alone[n] = drill.Verdict
			}
		}
		if result.Drills, d.done = append(result.Drills, drill), d.done+1; p.kind == report.Drain {
			drained = append(drained, p.nodes...)
		}
		d.progress()
	}
	if len(drained) > 1 && broken == nil && d.gap == "" {
		result.Batches, broken = d.batches(ctx, drained, alone)
	}
	if broken != nil {
		result.Notes = append(result.Notes, "Not everything was tried, so remedies and batches may be missing: "+reasonOf(broken)+".")
	}
	for _, n := range c.Nodes {
		result.Nodes = append(result.Nodes, report.DrilledNode{Name: n.Name, Pool: n.Pool, Zone: n.Zone(), Verdict: cmp.Or(alone[n], verdicts[n])})
	}
	slices.SortStableFunc(result.Drills, worseDrill)
	result.Verdict = result.Drills[0].Verdict
	return result, nil
}

// begin brings the cluster into the state from which each drill starts.
func begin(ctx context.Context, c *cluster.Cluster, side session.Side, options Options) (*driller, []plan, error) {
	today := slices.Clone(c.Nodes)
	if _, err := c.Change(cluster.WhatIf{Add: options.Common.WhatIf.Add}); err != nil {
		return nil, nil, err
	}
	d := &driller{Session: &session.Session{Cluster: c, Side: side}, options: options}
	if err := c.Use(side.Assignments); err != nil {
		return nil, nil, err
	}
	plans, err := options.plans(today, c.Nodes)
	// A scheduler that starts with the new nodes' devices cannot be late to hear of them.
	for _, p := range plans {
		for _, n := range p.nodes {
			if p.kind == report.Upgrade {
				err = cmp.Or(err, c.Equip(successorOf(n), n.Name))
			}
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if _, err := (scenario.Follow{}).Run(ctx, d.Session); err != nil {
		return nil, nil, err
	}
	d.learnNodes()
	d.drills = len(plans)
	d.budgets, err = c.Budgets()
	return d, plans, err
}

func reasonOf(err error) string {
	if errors.Is(err, simulation.ErrOutOfTime) {
		return "time ran out; allow more with --timeout"
	}
	return err.Error()
}

func (d *driller) progress() {
	if d.options.Common.Progress != nil {
		d.options.Common.Progress(simulation.Progress{Done: d.done, Pods: d.drills})
	}
}

func (d *driller) gaps() []string {
	gaps := slices.Concat(d.NodeGaps, d.PodGaps)
	if d.budgets.None() && d.OnlyPods {
		gaps = append(gaps, "It has none of its pods' controllers and no PodDisruptionBudget, so budgets may have been left out too.")
	}
	return gaps
}

func (d *driller) notes() []string {
	notes := d.Assumptions()
	if d.budgets.None() {
		notes = append(notes, "No PodDisruptionBudget was found, so nothing paces or blocks an eviction.")
	}
	return notes
}

// try runs a trial, shows it to use, and undoes it.
func (d *driller) try(ctx context.Context, p plan, m *mends, use func(*trial) error) error {
	defer d.Mark()()
	t := &trial{driller: d, plan: p, mends: m, effects: map[*cluster.Workload]*effect{}}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if err := t.run(ctx); err != nil {
		return err
	}
	return use(t)
}

func (t *trial) judge(into *report.Drill) {
	into.Problems, into.Disturbed = t.damages()
	into.DisplacedPods, into.UnplacedPods, into.NotCovered = t.displaced, len(t.pending)+len(t.due), t.notCovered
	switch {
	case len(into.Problems) > 0:
		into.Verdict = report.Fails
	case len(t.notCovered) > 0:
		into.Verdict, into.Reason = report.CannotTell, fmt.Sprintf("%s could not be simulated: %s", t.notCovered[0].Workload, t.notCovered[0].Message)
	case t.gap != "":
		into.Verdict, into.Reason = report.CannotTell, t.gap
	default:
		into.Verdict = report.Passes
	}
}

// Try judges one drain or outage of a session's cluster as it is now, and looks for no remedy.
func Try(ctx context.Context, s *session.Session, budgets *cluster.Budgets, kind report.DrillKind, nodes []*cluster.Node) (report.Drill, error) {
	return (&driller{Session: s, budgets: budgets}).judgeOnly(ctx, plan{kind: kind, nodes: nodes})
}

func (d *driller) judgeOnly(ctx context.Context, p plan) (result report.Drill, err error) {
	err = d.try(ctx, p, nil, func(t *trial) error {
		t.judge(&result)
		return nil
	})
	return result, err
}

// drill judges a plan, and then runs it with remedies until they hold. An error leaves a verdict that was reached.
func (d *driller) drill(ctx context.Context, p plan, result *report.Drill) error {
	m, done, confirmed := newMends(), false, 0
	err := d.try(ctx, p, nil, func(t *trial) error {
		for _, e := range t.effects {
			m.sparing = m.sparing || e.kind == cluster.DaemonSet && e.refusal != ""
		}
		if t.judge(result); result.Verdict != report.Fails || p.kind != report.Outage || m.sparing {
			done = result.Verdict != report.Fails
			return nil
		}
		// An outage has only one step, so its first run can go on with remedies.
		t.mends = m
		for _, e := range t.effects {
			e.refusal = ""
		}
		_, err := t.mend(ctx)
		if t.observe(); err != nil || len(m.nodes) > 0 && result.DisplacedPods <= manyPods {
			return err
		}
		done = true
		return t.prescribe(ctx, result)
	})
	for trials := 1; err == nil && !done && trials < maxTrials; trials++ {
		nodes := len(m.nodes)
		clear(m.hopeless)
		err = d.try(ctx, p, m, func(t *trial) error {
			if confirmed++; len(m.nodes) > nodes {
				confirmed = 0
			}
			enough := confirmed == confirmations || confirmed > 0 && result.DisplacedPods > fewPods || trials+1 == maxTrials
			if done = enough || len(m.nodes) == 0 || result.DisplacedPods > manyPods; done {
				return t.prescribe(ctx, result)
			}
			return nil
		})
	}
	return err
}

// prescribe gives each of a drill's problems the remedy that this trial has shown to work.
func (t *trial) prescribe(ctx context.Context, result *report.Drill) (err error) {
	autoscaled := t.autoscaler != ""
	for i := range result.Problems {
		found := &result.Problems[i]
		autoscaled = autoscaled && (found.Workload != t.autoscaler || found.Remaining > 0)
		if found.Remedy, found.NeedsNodes, err = t.remedy(ctx, t.Workload(found.Workload)); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(result.Problems, func(found report.Damage) bool { return found.NeedsNodes }) {
		result.NodesToAdd = t.mends.nodesToAdd(autoscaled)
	}
	return nil
}
