package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/relax"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// mends are the remedies that have been found for a drill. A trial that has them applies them all, and looks for more.
type mends struct {
	nodes []newNode
	// housed are the workloads for which nodes were added.
	housed  map[*cluster.Workload]bool
	changes map[*cluster.Workload]relax.Change
	// budgets has the instruction for each workload that a budget has blocked, and merged the budgets that overlap.
	budgets map[*cluster.Workload]string
	merged  map[*cluster.Budget]bool
	// hopeless are the workloads for which nothing has helped.
	hopeless map[*cluster.Workload]bool
	// sparing is true if room is made in place of preemption, since a DaemonSet's pod that is preempted has nowhere else to go.
	sparing bool
}

func newMends() *mends {
	return &mends{
		housed: map[*cluster.Workload]bool{}, changes: map[*cluster.Workload]relax.Change{}, budgets: map[*cluster.Workload]string{},
		merged: map[*cluster.Budget]bool{}, hopeless: map[*cluster.Workload]bool{},
	}
}

func (m *mends) changeTo(w *cluster.Workload) (change relax.Change, found bool) {
	if m != nil {
		change, found = m.changes[w]
	}
	return change, found
}

func (m *mends) merges(budgets []*cluster.Budget) bool {
	return m != nil && len(budgets) > 1 && m.merged[budgets[0]]
}

// prepare makes the changes that come before a drill.
func (t *trial) prepare(ctx context.Context) error {
	if t.mends == nil {
		return nil
	}
	for w, change := range t.mends.changes {
		if err := t.amend(w, nil, change); err != nil {
			return err
		}
	}
	return t.bringUp(ctx, t.mends.nodes...)
}

// amend changes pending pods and, if the rule is mutual, the workload's others too.
func (t *trial) amend(w *cluster.Workload, pending []*cluster.Pod, change relax.Change) error {
	if change.Mutual {
		pending = slices.Clone(w.Pods)
		for _, n := range t.nodes {
			pending = append(pending, slices.DeleteFunc(slices.Clone(n.Pods), func(p *cluster.Pod) bool { return p.Workload != w || !p.Terminating })...)
		}
	}
	for _, p := range pending {
		if err := t.Amend(p, change.Apply); err != nil {
			return err
		}
	}
	return nil
}

// mend finds nodes for the pending pods, by the remedies that give up least first. It says whether any has found one.
func (t *trial) mend(ctx context.Context) (progress bool, err error) {
	for t.mends != nil {
		before := t.refused()
		if len(before) == 0 {
			break
		}
		steps := []func(context.Context) error{
			func(ctx context.Context) error { return t.relaxEach(ctx, relax.Domains, keptOffBySpreading, false) },
			func(ctx context.Context) error { return t.makeRoom(ctx, t.refused()) },
			func(ctx context.Context) error { return t.relaxEach(ctx, concessions, everyPod, false) },
			func(ctx context.Context) error { return t.relaxEach(ctx, relax.Domains, everyPod, true) },
			func(ctx context.Context) error { return t.relaxEach(ctx, concessions, everyPod, true) },
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return false, err
			}
		}
		for _, p := range before {
			t.mends.hopeless[p.Workload] = t.mends.hopeless[p.Workload] || p.Node == nil
			progress = progress || p.Node != nil
		}
		t.pending = slices.DeleteFunc(t.pending, func(r session.Refusal) bool { return r.Pod.Node != nil })
		// A StatefulSet may now go on, and victims of preemption need nodes too.
		if _, err := t.replace(ctx, func(*cluster.Pod) bool { return false }); err != nil {
			return false, err
		}
	}
	return progress, nil
}

func keptOffBySpreading(p *cluster.Pod) bool { return refusal.BySpreading(p.Refusal) }

// refused returns the pending pods that a remedy may still help.
func (t *trial) refused() (pods []*cluster.Pod) {
	for _, r := range t.pending {
		if r.Cause == session.Refused && r.Pod.Node == nil && !t.mends.hopeless[r.Pod.Workload] {
			pods = append(pods, r.Pod)
		}
	}
	return pods
}

// relaxEach keeps, for each workload, the first change with which all its pending pods find nodes, if need be new ones.
func (t *trial) relaxEach(ctx context.Context, changesTo changer, worthTrying func(*cluster.Pod) bool, withNodes bool) error {
	var workloads []*cluster.Workload
	pending := map[*cluster.Workload][]*cluster.Pod{}
	for _, p := range t.refused() {
		if _, changed := t.mends.changes[p.Workload]; changed || !worthTrying(p) {
			continue
		}
		if pending[p.Workload] = append(pending[p.Workload], p); len(pending[p.Workload]) == 1 {
			workloads = append(workloads, p.Workload)
		}
	}
	for _, w := range workloads {
		for _, change := range changesTo(t.Spec(pending[w][0])) {
			kept, err := t.attempt(pending[w], func() error {
				if err := t.amend(w, pending[w], change); err != nil {
					return err
				}
				if withNodes {
					return t.makeRoom(ctx, pending[w])
				}
				// Most changes are in vain, and one pod shows that.
				if err := t.place(ctx, pending[w][:1]); err != nil || pending[w][0].Node == nil {
					return err
				}
				return t.place(ctx, pending[w][1:])
			})
			if err != nil {
				return err
			}
			if kept {
				t.mends.changes[w] = change
				break
			}
		}
	}
	return nil
}

// attempt keeps what try has done if all the pods then have a node, and otherwise undoes it.
func (t *trial) attempt(pods []*cluster.Pod, try func() error) (kept bool, err error) {
	revert, nodes := t.Mark(), len(t.mends.nodes)
	if err = try(); err == nil && !slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return p.Node == nil }) {
		t.Keep()
		return true, nil
	}
	revert()
	t.mends.nodes = t.mends.nodes[:nodes]
	return false, err
}

// mendBudgets lets one more pod of each blocking budget go, unless its workload waits for a node. It says whether any can.
func (t *trial) mendBudgets(blocked []*cluster.Pod) (progress bool) {
	for _, p := range blocked {
		w, budgets := p.Workload, t.budgets.Of(p)
		if t.mends == nil || t.mends.hopeless[w] || t.effectOn(p).loosened || t.budgets.Refuses(p) == "" {
			continue
		}
		b := budgets[0]
		healthy := t.budgets.Healthy(b)
		required, words := healthy-1, fmt.Sprintf("give budget %s maxUnavailable: %d in place of %s", b.Name, max(1, b.Expected-healthy+1), b.Setting)
		switch {
		case len(budgets) > 1:
			t.mends.merged[b], words = true, fmt.Sprintf("replace budgets %s and %s with one that allows an eviction", b.Name, budgets[1].Name)
		case p.Unready:
			required, words = b.Required, fmt.Sprintf("set unhealthyPodEvictionPolicy: AlwaysAllow in budget %s", b.Name)
		case b.Fault != "" || w.Kind == cluster.Job || w.Kind == cluster.Bare:
			words = fmt.Sprintf("give budget %s minAvailable: %d, and no maxUnavailable", b.Name, required)
		}
		t.budgets.Allow(b, required)
		t.mends.budgets[w], t.effectOn(p).loosened, progress = words, true, true
	}
	return progress
}

// remedy words what has removed a workload's problem in a trial with mends. It is empty if nothing has.
func (t *trial) remedy(ctx context.Context, w *cluster.Workload) (words string, needsNodes bool, err error) {
	var steps []string
	if w.Kind == cluster.Bare {
		steps = append(steps, "run it from a Deployment or a Job")
	}
	if change, changed := t.mends.changes[w]; changed {
		steps = append(steps, change.Words)
	}
	if t.mends.budgets[w] != "" {
		steps = append(steps, t.mends.budgets[w])
	}
	e := t.effects[w]
	if e == nil { // It is no longer preempted.
		e = &effect{}
	}
	switch problem := judge(t.kind, *e).Problem; {
	case e.unknown:
		return "", false, nil
	case t.kind == report.Outage && w.Kind == cluster.Bare:
		if fits, err := t.wouldFit(ctx, e.first); !fits {
			return "", false, err
		}
	case t.kind == report.Outage && (problem == report.Down || problem == report.BelowBudget):
		step, err := t.keepOutside(ctx, w, max(1, e.shortBy))
		if steps = append(steps, step); step == "" {
			return "", false, err
		}
	case problem != "":
		return "", false, nil
	}
	// Nodes that were added for others can be what has helped.
	if needsNodes = len(t.mends.nodes) > 0 && (t.mends.housed[w] || len(steps) == 0); needsNodes {
		steps = append(steps, "add nodes")
	}
	return strings.Join(steps, ", and "), needsNodes, nil
}

// wouldFit tries whether a pod's replacement would find a node.
func (t *trial) wouldFit(ctx context.Context, lost *cluster.Pod) (bool, error) {
	defer t.Mark()()
	p, err := t.Replace(lost)
	if err != nil {
		return false, err
	}
	err = t.place(ctx, []*cluster.Pod{p})
	return p.Node != nil && !p.Node.Unreachable, err
}

// keepOutside tries whether more of a workload's pods could run outside the lost nodes, if need be on new ones.
func (t *trial) keepOutside(ctx context.Context, w *cluster.Workload, count int) (string, error) {
	goal := "so that 1 more runs outside these nodes"
	if count > 1 {
		goal = fmt.Sprintf("so that %s more run outside these nodes", wording.Number(count))
	}
	if moved := slices.DeleteFunc(slices.Clone(w.Pods), func(p *cluster.Pod) bool { return !p.IsNew() || !p.Healthy() }); len(moved) >= count {
		return fmt.Sprintf("spread its replicas, %s; %s has room", goal, moved[0].Node.Name), nil
	}
	if !w.Scales() {
		return "", nil
	}
	defer t.Mark()()
	defer func(nodes []newNode, housed bool) { t.mends.nodes, t.mends.housed[w] = nodes, housed }(t.mends.nodes, t.mends.housed[w])
	known, more := len(t.mends.nodes), make([]*cluster.Pod, count)
	for i := range more {
		var err error
		if more[i], err = t.Extend(w); err != nil {
			return "", err
		}
	}
	if err := cmp.Or(t.place(ctx, more), t.makeRoom(ctx, more)); err != nil || slices.ContainsFunc(more, func(p *cluster.Pod) bool { return !p.Healthy() }) {
		return "", err
	}
	if w.HasClaimTemplates() {
		goal = "on new volumes, " + goal
	}
	if added := t.mends.nodes[known:]; len(added) > 0 {
		return fmt.Sprintf("move or add replicas %s; that takes %s like %s", goal, wording.Count(len(added), "more node"), added[0].like.Name), nil
	}
	return fmt.Sprintf("move or add replicas %s; %s has room", goal, more[0].Node.Name), nil
}
