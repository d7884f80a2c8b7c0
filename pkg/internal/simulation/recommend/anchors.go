package recommend

import (
	"fmt"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// anchorOf says, as a clause, why an autoscaler would not be allowed to remove a node, or why that cannot be told.
func anchorOf(s *session.Session, budgets *cluster.Budgets, n *cluster.Node) string {
	switch {
	case n.Anchor != "":
		return "it " + n.Anchor
	case podinfo.IsControlPlane(n.Node):
		return "it is part of the control plane"
	}
	for _, p := range n.Pods {
		if why := anchorOfPod(s, budgets, p); why != "" {
			return fmt.Sprintf("a pod of %s %s", p.Workload.Name, why)
		}
	}
	return ""
}

func anchorOfPod(s *session.Session, budgets *cluster.Budgets, p *cluster.Pod) string {
	switch {
	case p.ComesWithNode() || p.Terminating:
		return ""
	case p.Anchor != "":
		return p.Anchor
	case p.Workload.Kind == cluster.Bare:
		return "has no controller"
	case p.Stays != "":
		return "does not move: " + p.Stays
	case p.Obstacle != "":
		return "cannot be simulated: " + p.Obstacle
	case s.Side.For(p.Profile) == nil:
		return "belongs to another scheduler"
	case budgets.Refuses(p) != "":
		return "cannot be evicted: " + budgets.Refuses(p)
	default:
		return ""
	}
}
