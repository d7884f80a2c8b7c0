package drill

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// trial is one run of a plan. It stands in for the controllers that replace displaced pods, and notes what it sees.
type trial struct {
	*driller
	plan
	// mends is nil while the trial is about the cluster as it is.
	mends *mends
	// due are the deleted pods that have no replacement yet, and pending the replacements that have no node.
	due     []*cluster.Pod
	pending []session.Refusal
	// preempted are the DaemonSets that have lost a pod on a node that stays.
	preempted []*cluster.Workload

	effects    map[*cluster.Workload]*effect
	displaced  int
	notCovered []report.Note
}

// effectOn must first be called before the workload loses a pod.
func (t *trial) effectOn(p *cluster.Pod) *effect {
	w := p.Workload
	if t.effects[w] == nil {
		healthy := w.Healthy()
		t.effects[w] = &effect{
			workload: w.Name, kind: w.Kind, first: p, replicas: max(w.Replicas(), healthy, 1), before: healthy, fewest: healthy, left: healthy,
			weight: report.Weight{Passing: w.Kind == cluster.Job || w.Kind == cluster.Bare, Stateful: w.Kind == cluster.StatefulSet, Priority: p.Priority},
		}
	}
	if e := t.effects[w]; e.pool == "" && p.Node != nil {
		e.pool = p.Node.Pool
	}
	return t.effects[w]
}

// noteLoss follows the deletion of pods.
func (t *trial) noteLoss(pods []*cluster.Pod) {
	t.displaced += len(pods)
	for _, p := range pods {
		e := t.effectOn(p)
		e.fewest = min(e.fewest, p.Workload.Healthy())
	}
}

// replace creates the pods that are due, and schedules them with those pending ones that may now fit. It says whether any got a node.
func (t *trial) replace(ctx context.Context, retry func(*cluster.Pod) bool) (placed bool, err error) {
	var offered []*cluster.Pod
	t.pending = slices.DeleteFunc(t.pending, func(r session.Refusal) bool {
		if target := r.Pod.Target; target != nil && t.Node(target.Name) == nil {
			return true // An upgrade has deleted the node of this DaemonSet's pod.
		}
		again := r.Cause == session.Refused && retry(r.Pod)
		if again {
			offered = append(offered, r.Pod)
		}
		return again
	})
	for ; ; offered = nil {
		created, err := t.create()
		if offered = append(offered, created...); err != nil || len(offered) == 0 {
			return placed, err
		}
		refusals, err := t.schedule(ctx, offered)
		if err != nil {
			return placed, err
		}
		t.pending, placed = append(t.pending, refusals...), placed || len(refusals) < len(offered)
	}
}

func everyPod(*cluster.Pod) bool { return true }

func (t *trial) create() (created []*cluster.Pod, err error) {
	for _, w := range t.preempted {
		due, err := t.CreateDue(w)
		if created = append(created, due...); err != nil {
			return nil, err
		}
	}
	t.preempted = nil
	slices.SortStableFunc(t.due, cluster.ByOrdinal)
	var waiting []*cluster.Pod
	for _, old := range t.due {
		if old.Awaits() {
			waiting = append(waiting, old)
			continue
		}
		p, err := t.Replace(old)
		if err != nil {
			return nil, err
		}
		if old.Stays == cluster.StaysByOperator && t.Side.For(p.Profile) == nil {
			err = t.Amend(p, func(pod *corev1.Pod) { pod.Spec.SchedulerName = corev1.DefaultSchedulerName })
		}
		if change, relaxed := t.mends.changeTo(p.Workload); relaxed && err == nil {
			err = t.Amend(p, change.Apply)
		}
		if created = append(created, p); err != nil {
			return nil, err
		}
	}
	t.due = waiting
	return created, nil
}

// schedule leaves the victims of preemption due.
func (t *trial) schedule(ctx context.Context, pods []*cluster.Pod) ([]session.Refusal, error) {
	scenario.InQueueOrder(pods)
	known := len(t.Victims)
	offer := *t.Session
	offer.NeverPreempt = t.mends != nil && t.mends.sparing
	refusals, err := offer.Schedule(ctx, pods...)
	victims := slices.DeleteFunc(slices.Clone(t.Victims[known:]), func(p *cluster.Pod) bool { return p.Workload.Kind == cluster.Static })
	for _, victim := range victims {
		if _, seen := t.effects[victim.Workload]; !seen {
			e := t.effectOn(victim)
			e.before = max(e.before, min(e.before+1, e.replicas))
		}
		switch w := victim.Workload; {
		case w.Kind == cluster.Bare && t.mends == nil:
			t.effectOn(victim).stuck = "it would be preempted by a displaced pod, and has no controller"
		case w.Kind != cluster.DaemonSet:
			t.due = append(t.due, victim)
		case !slices.Contains(t.preempted, w):
			t.preempted = append(t.preempted, w)
		}
	}
	t.noteLoss(victims)
	return refusals, err
}

// settle gives every pending pod another chance, and notes those that stay without a node.
func (t *trial) settle(ctx context.Context) error {
	if _, err := t.replace(ctx, everyPod); err != nil {
		return err
	}
	if _, err := t.mend(ctx); err != nil {
		return err
	}
	t.observe()
	return nil
}

func (t *trial) observe() {
	now := map[*cluster.Workload]string{}
	for _, refusal := range t.pending {
		p := refusal.Pod
		switch {
		case refusal.Cause == session.Refused, refusal.Cause == session.Unserved && slices.Contains(t.options.Dropped, p.Profile):
			now[p.Workload] = refusal.Message
		case t.effects[p.Workload].unknown:
		case refusal.Cause == session.Unserved:
			t.uncovered(p, "its scheduler, "+p.Profile+", is not one that can be run here")
		default:
			t.uncovered(p, refusal.Message)
		}
	}
	for _, old := range t.due {
		if now[old.Workload] == "" && !t.effects[old.Workload].unknown {
			now[old.Workload] = "its StatefulSet creates no pod while an earlier one is not ready"
		}
	}
	for w, e := range t.effects {
		if i := slices.IndexFunc(w.Pods, func(p *cluster.Pod) bool { return p.IsNew() && p.Node != nil && p.Node.Unreachable }); i >= 0 && now[w] == "" {
			now[w] = "it tolerates the taints of the lost nodes, and would be bound to " + w.Pods[i].Node.Name
		}
		// An upgrade is judged by its worst step.
		if healthy := w.Healthy(); e.refusal == "" || now[w] != "" && healthy < e.left {
			e.refusal, e.left = now[w], healthy
		}
		e.returns = e.refusal != "" && now[w] == "" && e.stuck == ""
	}
}

func (t *trial) uncovered(p *cluster.Pod, why string) {
	t.effects[p.Workload].unknown, t.notCovered = true, report.AddNote(t.notCovered, p.Workload.Name, why)
}

// addNodes adds nodes, and the pods of their DaemonSets.
func (t *trial) addNodes(ctx context.Context, nodes []*corev1.Node) error {
	for _, spec := range nodes {
		if _, err := t.AddNode(spec); err != nil {
			return err
		}
	}
	var daemons []*cluster.Pod
	for _, w := range t.daemonSets {
		due, err := t.CreateDue(w)
		if daemons = append(daemons, due...); err != nil {
			return err
		}
	}
	_, err := t.Schedule(ctx, daemons...)
	return err
}
