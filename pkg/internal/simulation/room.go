package simulation

import (
	"context"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/judge"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// hasRoomToSpare answers all three questions with one: if more nodes take another independent pod than the workload has
// pods, then each of its new pods finds a node that no other has used. A spread constraint always allows its emptiest
// domain, so a pod that depends on the others only through one needs that many nodes in each domain.
func (v *verdict) hasRoomToSpare(ctx context.Context, s *subject) (bool, error) {
	needed := len(s.pods) + s.Idle
	if !s.independent && s.spread == nil || s.Kind == cluster.DaemonSet || s.HasDue() || len(v.Nodes) <= needed {
		return false, nil
	}
	if slices.ContainsFunc(s.pods, func(other *cluster.Pod) bool { return other.Node == nil }) {
		return false, nil // A pending pod may be from an earlier template.
	}
	here := &session.Session{Cluster: v.Cluster, Side: v.candidate}
	defer v.Mark()()
	p, err := v.Grow(s.Workload)
	if err != nil || p.Obstacle != "" || v.candidate.For(p.Profile) == nil || !v.candidate.For(p.Profile).Describe().Lists {
		return false, err
	}
	if s.spread != nil {
		if s.lenient {
			if misplacement, err := v.misplacement(ctx, here, p); misplacement != "" || err != nil {
				return false, err
			}
		}
		if err := v.Amend(p, judge.Unspread); err != nil {
			return false, err
		}
	}
	kind := scheduler.ListSome
	if s.lenient {
		kind = scheduler.ListAll
	}
	question := here.Question(kind, p)
	answer, err := here.Ask(ctx, v.candidate.For(p.Profile), question)
	if err != nil || len(answer.Nodes) < needed || s.spread != nil && judge.FewestInADomain(*s.spread, question.Pod, v.Nodes, answer.Nodes) < needed {
		return false, err
	}
	if s.lenient {
		misplacement, err := v.misplacementAmong(ctx, here, p, answer.Nodes)
		return misplacement == "", err
	}
	return true, nil
}
