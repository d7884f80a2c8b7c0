package scenario

import (
	"context"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// Restart replaces all of a workload's pods, as its controller does in a rollout. A DaemonSet's can stall on each node.
// Any other stalls as a whole, and returns one refusal.
type Restart struct{ Workload *cluster.Workload }

// Run implements Scenario.
func (r Restart) Run(ctx context.Context, s *session.Session) (refusals []session.Refusal, err error) {
	w := r.Workload
	old := slices.DeleteFunc(w.Movable(), func(p *cluster.Pod) bool { return !w.Restarts(p) })
	w.DeletionOrder(old)
	s.Restart(w)
	switch surge, _ := w.Strategy.Limits(len(old)); {
	case w.Kind == cluster.DaemonSet && surge > 0:
		return Surge(old).Run(ctx, s)
	case w.Kind == cluster.DaemonSet:
		return Lose(old).Run(ctx, s)
	case w.Strategy.Recreate:
		refusals, err = Lose(old).Run(ctx, s)
	case w.Kind == cluster.Deployment:
		refusals, err = roll(ctx, s, w, old)
	default:
		for i := 0; i < len(old) && len(refusals) == 0 && err == nil; i++ {
			refusals, err = Lose(old[i:i+1]).Run(ctx, s)
		}
	}
	if len(refusals) > 0 {
		refusals, refusals[0].Slot = refusals[:1], ""
	}
	return refusals, err
}

// Surge starts a DaemonSet's new pods beside the old ones, and deletes each old one whose successor has been placed.
type Surge []*cluster.Pod

// Run implements Scenario.
func (old Surge) Run(ctx context.Context, s *session.Session) ([]session.Refusal, error) {
	successors, err := replace(s, old)
	if err != nil {
		return nil, err
	}
	refusals, err := s.Schedule(ctx, successors...)
	for i, successor := range successors {
		if successor.Node == nil {
			s.Delete(successor)
		} else {
			s.Delete(old[i])
		}
	}
	return refusals, err
}

// roll is a Deployment's rolling update. A pod counts as available once it has a node.
func roll(ctx context.Context, s *session.Session, w *cluster.Workload, old []*cluster.Pod) (refusals []session.Refusal, err error) {
	replicas, unreplaced := len(old), slices.Clone(old)
	surge, unavailable := w.Strategy.Limits(replicas)
	var pending []*cluster.Pod
	for made, progress := 0, true; progress; {
		more := max(0, min(replicas-made, replicas+surge-len(old)-made))
		created, err := replace(s, unreplaced[made:made+more])
		if err != nil {
			return nil, err
		}
		made, pending = made+more, append(pending, created...)
		if refusals, err = s.Schedule(ctx, pending...); err != nil {
			return nil, err
		}
		pending = slices.DeleteFunc(pending, func(p *cluster.Pod) bool { return p.Node != nil })

		// Old pods that are pending go first, and are not among the available ones that the limit protects.
		w.DeletionOrder(old)
		spare := min(len(old), max(0, len(old)+made-len(pending)-(replicas-unavailable)))
		for _, p := range old[:spare] {
			s.Delete(p)
		}
		old, progress = old[spare:], spare > 0
	}
	// Only what the workload lacks of its replicas is a loss.
	for _, p := range slices.Backward(pending) {
		if len(w.Movable()) > replicas {
			s.Delete(p)
		}
	}
	return refusals, nil
}
