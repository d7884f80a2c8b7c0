// Package scenario has what can happen to a simulated cluster. Each scenario is a value that acts on a session.
package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// Scenario changes a session's cluster, and returns the pods that it leaves without a node.
type Scenario interface {
	Run(ctx context.Context, s *session.Session) ([]session.Refusal, error)
}

// After runs one scenario after another, and returns what the second leaves.
type After struct{ First, Then Scenario }

// Run implements Scenario.
func (a After) Run(ctx context.Context, s *session.Session) ([]session.Refusal, error) {
	if _, err := a.First.Run(ctx, s); err != nil {
		return nil, err
	}
	return a.Then.Run(ctx, s)
}

// Lose deletes pods at once, and has their controllers replace them.
type Lose []*cluster.Pod

// Run implements Scenario.
func (l Lose) Run(ctx context.Context, s *session.Session) ([]session.Refusal, error) {
	for _, p := range l {
		s.Delete(p)
	}
	replacements, err := replace(s, l)
	if err != nil {
		return nil, err
	}
	return s.Schedule(ctx, replacements...)
}

func replace(s *session.Session, pods []*cluster.Pod) (replacements []*cluster.Pod, err error) {
	replacements = make([]*cluster.Pod, len(pods))
	for i, p := range pods {
		if replacements[i], err = s.Replace(p); err != nil {
			return nil, err
		}
	}
	return replacements, nil
}

// Grow gives a workload more pods.
type Grow struct {
	Workload *cluster.Workload
	Pods     int
}

// Run implements Scenario.
func (g Grow) Run(ctx context.Context, s *session.Session) (_ []session.Refusal, err error) {
	pods := make([]*cluster.Pod, g.Pods)
	for i := range pods {
		if pods[i], err = s.Grow(g.Workload); err != nil {
			return nil, err
		}
	}
	return s.Schedule(ctx, pods...)
}

// Offer schedules pods that are pending, and those that are due to their workload.
type Offer struct {
	Pending []*cluster.Pod
	// Due may be nil.
	Due *cluster.Workload
}

// Run implements Scenario.
func (o Offer) Run(ctx context.Context, s *session.Session) ([]session.Refusal, error) {
	if o.Due == nil {
		return s.Schedule(ctx, o.Pending...)
	}
	due, err := s.CreateDue(o.Due)
	if err != nil {
		return nil, err
	}
	// Which of these equals goes without a node says nothing.
	refusals, err := s.Schedule(ctx, append(due, o.Pending...)...)
	for i, refusal := range refusals {
		if refusal.Pod.Target == nil {
			refusals[i].Slot = ""
		} else {
			refusals[i].Slot = refusal.Pod.Target.Name
		}
	}
	return refusals, err
}

// Settle has the controllers make every pod that is due, until preemption leaves none.
type Settle struct{}

// Run implements Scenario.
func (Settle) Run(ctx context.Context, s *session.Session) (refusals []session.Refusal, err error) {
	for {
		pods, err := createDue(s)
		if err != nil || len(pods) == 0 {
			return refusals, err
		}
		InQueueOrder(pods)
		refused, err := s.Schedule(ctx, pods...)
		if refusals = append(refusals, refused...); err != nil {
			return nil, err
		}
	}
}

// Follow has the controllers follow a what-if.
type Follow struct{}

// Run implements Scenario.
func (Follow) Run(ctx context.Context, s *session.Session) (refusals []session.Refusal, err error) {
	refusals, err = Settle{}.Run(ctx, s)
	for _, w := range s.Workloads {
		if w.Updated && err == nil {
			var stuck []session.Refusal
			stuck, err = Restart{Workload: w}.Run(ctx, s)
			for _, refusal := range stuck {
				refusal.Message = "its rollout would stall: " + refusal.Message
				refusals = append(refusals, refusal)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	more, err := Settle{}.Run(ctx, s)
	return append(refusals, more...), err
}

func createDue(s *session.Session) (pods []*cluster.Pod, err error) {
	for _, w := range s.Workloads {
		if w.HasDue() {
			due, err := s.CreateDue(w)
			if pods = append(pods, due...); err != nil {
				return nil, err
			}
		}
	}
	return pods, nil
}

// InQueueOrder puts first the pods that have only one node, and then goes by priority and age.
func InQueueOrder(pods []*cluster.Pod) {
	rank := func(p *cluster.Pod) int {
		if p.Target != nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Created, b.Created))
	})
}

// Repack takes every pod off its node but those that come with it, and places all anew, pending ones too.
type Repack struct {
	// Moves chooses the pods.
	Moves func(*cluster.Pod) bool
}

// Run implements Scenario.
func (r Repack) Run(ctx context.Context, s *session.Session) ([]session.Refusal, error) {
	var pods, placed []*cluster.Pod
	for _, w := range s.Workloads {
		for _, p := range w.Movable() {
			switch {
			case !r.Moves(p):
			case p.Node == nil:
				pods = append(pods, p)
			case w.Kind != cluster.DaemonSet:
				placed = append(placed, p)
			}
		}
	}
	for _, p := range placed {
		s.Delete(p)
	}
	replacements, err := replace(s, placed)
	if err != nil {
		return nil, err
	}
	for i, p := range replacements {
		p.Created = placed[i].Created
	}
	due, err := createDue(s)
	if err != nil {
		return nil, err
	}
	pods = slices.Concat(pods, replacements, due)
	InQueueOrder(pods)
	refusals, err := s.Schedule(ctx, pods...)
	if err != nil {
		return nil, err
	}
	more, err := Settle{}.Run(ctx, s)
	return append(refusals, more...), err
}
