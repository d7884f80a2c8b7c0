package drill

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

func (t *trial) run(ctx context.Context) error {
	switch t.kind {
	case report.Outage:
		return t.outage(ctx)
	case report.Upgrade:
		return t.upgrade(ctx)
	default:
		return t.drain(ctx, t.nodes)
	}
}

// outage leaves the Node objects, which therefore still count as domains to spread over.
func (t *trial) outage(ctx context.Context) error {
	for _, n := range t.nodes {
		for _, p := range n.Pods {
			if !p.Terminating && !p.ComesWithNode() {
				t.effectOn(p)
			}
		}
	}
	pods, stuck, err := t.Disconnect(t.nodes)
	if err != nil {
		return err
	}
	t.noteLoss(pods)
	for _, p := range pods {
		e := t.effectOn(p)
		if stuck[p] == "" {
			t.due = append(t.due, p)
		} else {
			e.stuck = stuck[p]
		}
		for _, b := range t.budgets.Of(p) {
			if !b.IsMinimum || e.shortOf != "" {
				continue
			}
			if short := b.Required - t.budgets.Healthy(b); short > 0 {
				e.shortOf, e.shortBy = fmt.Sprintf("budget %s (%s) needs %s", b.Name, b.Setting, wording.Count(b.Required, "pod")), short
			}
		}
	}
	return t.settle(ctx)
}

// drain cordons all nodes first, as kubectl does.
func (t *trial) drain(ctx context.Context, nodes []*cluster.Node) error {
	for _, n := range nodes {
		if err := t.Cordon(n); err != nil {
			return err
		}
	}
	size := 1
	if t.together || t.kind == report.Upgrade {
		size = len(nodes)
	}
	for some := range slices.Chunk(nodes, size) {
		var pods []*cluster.Pod
		for _, n := range some {
			pods = append(pods, n.Pods...)
		}
		if err := t.evict(ctx, slices.DeleteFunc(pods, func(p *cluster.Pod) bool { return p.Terminating || p.ComesWithNode() })); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		for _, p := range n.Pods {
			if e := t.effects[p.Workload]; e != nil && p.IsNew() {
				e.stays = "it tolerates the cordon, and would come back to " + n.Name
			}
		}
	}
	return t.settle(ctx)
}

// evict asks again for each pod that a budget refuses, as long as replacements find nodes.
func (t *trial) evict(ctx context.Context, queue []*cluster.Pod) error {
	for len(queue) > 0 {
		concerned, refused, evicted := map[*cluster.Workload]bool{}, map[*cluster.Pod]string{}, []*cluster.Pod(nil)
		queue = slices.DeleteFunc(queue, func(p *cluster.Pod) bool {
			e := t.effectOn(p)
			concerned[p.Workload] = true
			e.bare = e.bare || p.Workload.Kind == cluster.Bare && t.mends == nil
			switch refused[p] = t.budgets.Refuses(p); {
			case p.Node == nil: // It has been preempted meanwhile.
			case refused[p] != "" && !t.mends.merges(t.budgets.Of(p)):
				return false
			case p.Stays == cluster.StaysByCreator && p.Workload.Kind != cluster.Bare:
				e.stays = "its creator ties it to " + p.Node.Name + ", so it would come back there"
			default:
				if t.Delete(p); !e.bare {
					t.due = append(t.due, p)
				}
				evicted = append(evicted, p)
			}
			return true
		})
		t.noteLoss(evicted)
		progress, err := t.replace(ctx, func(p *cluster.Pod) bool { return concerned[p.Workload] })
		if progress = progress || len(evicted) > 0; !progress && err == nil {
			progress, err = t.mend(ctx)
		}
		if err != nil {
			return err
		}
		if !progress && !t.mendBudgets(queue) {
			for _, p := range queue {
				t.effectOn(p).blocked = refused[p]
			}
			break
		}
	}
	return nil
}

func successorOf(n *cluster.Node) string { return n.Name + "-new" }

// upgrade adds the surge nodes, drains as many and the unavailable ones besides, deletes them, and adds the rest.
// It deletes pods that do not go by force, as the clouds do after a while, so that it also finds what comes later.
func (t *trial) upgrade(ctx context.Context) error {
	for step := range slices.Chunk(t.nodes, t.surge+t.unavailable) {
		successors := make([]*corev1.Node, len(step))
		for i, n := range step {
			successors[i] = t.Twin(n, successorOf(n))
		}
		early := min(t.surge, len(step))
		if err := t.addNodes(ctx, successors[:early]); err != nil {
			return err
		}
		if err := t.drain(ctx, step); err != nil {
			return err
		}
		t.RemoveNodes(step, t.deleteByForce)
		if err := t.addNodes(ctx, successors[early:]); err != nil {
			return err
		}
		if err := t.settle(ctx); err != nil {
			return err
		}
		t.progress()
	}
	return nil
}

func (t *trial) deleteByForce(p *cluster.Pod) {
	if p.Terminating || p.ComesWithNode() {
		t.Delete(p)
		return
	}
	e, node := t.effectOn(p), p.Node.Name
	t.Delete(p)
	t.noteLoss([]*cluster.Pod{p})
	switch e.stays = ""; {
	case p.Workload.Kind == cluster.Bare && t.mends == nil:
	case p.Stays == cluster.StaysByCreator && p.Workload.Kind != cluster.Bare:
		e.refusal, e.left = "its creator ties it to "+node+", which the upgrade deletes", p.Workload.Healthy()
		e.stuck = e.refusal
	default:
		t.due = append(t.due, p)
	}
}
