package drill

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// plan is one drill.
type plan struct {
	kind   report.DrillKind
	target string
	nodes  []*cluster.Node
	// takes says whether an outage would take a new node too.
	takes func(*cluster.Node) bool
	// together drains all nodes at once, where kubectl takes one after another.
	together bool
	// surge and unavailable are an upgrade's.
	surge, unavailable int
}

func where(nodes []*cluster.Node, matches func(*cluster.Node) bool) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return !matches(n) })
}

// plans takes nodes that a what-if has added into outages, but drains and upgrades only those of today.
func (o Options) plans(today, all []*cluster.Node) ([]plan, error) {
	if o.Kind == "" {
		return everything(today, all), nil
	}
	if o.Kind != report.Outage {
		all = today
	}
	selector, err := labels.Parse(o.Nodes)
	if err != nil {
		return nil, err
	}
	selects := func(n *cluster.Node) bool { return selector.Matches(labels.Set(n.Labels)) }
	whole := plan{kind: o.Kind, target: selector.String(), nodes: where(all, selects), takes: selects, surge: o.MaxSurge, unavailable: o.MaxUnavailable}
	switch {
	case len(whole.nodes) == 0:
		return nil, fmt.Errorf("no node has labels that match %s", o.Nodes)
	case o.Each == "":
		return []plan{whole}, nil
	}
	plans := whole.split(func(n *cluster.Node) (string, bool) {
		value, has := n.Labels[o.Each]
		return value, has
	})
	if len(plans) == 0 {
		return nil, fmt.Errorf("none of the nodes has the label %s", o.Each)
	}
	return plans, nil
}

// split makes a plan for each value, and leaves out the nodes that have none.
func (p plan) split(valueOf func(*cluster.Node) (string, bool)) (plans []plan) {
	groups := map[string][]*cluster.Node{}
	for _, n := range p.nodes {
		if value, has := valueOf(n); has {
			groups[value] = append(groups[value], n)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		part := p
		part.target, part.nodes, part.takes = value, groups[value], func(n *cluster.Node) bool {
			own, has := valueOf(n)
			return has && own == value && p.takes(n)
		}
		plans = append(plans, part)
	}
	return plans
}

// everything has no outage that takes all nodes, since its answer is known.
func everything(today, all []*cluster.Node) []plan {
	every := func(*cluster.Node) bool { return true }
	outages := plan{kind: report.Outage, nodes: all, takes: every}.split(func(n *cluster.Node) (string, bool) { return n.Zone(), n.Zone() != "" })
	outages = append(outages, plan{kind: report.Outage, target: "spot", nodes: where(all, (*cluster.Node).Spot), takes: (*cluster.Node).Spot})
	outages = slices.DeleteFunc(outages, func(p plan) bool { return len(p.nodes) == 0 || len(p.nodes) == len(all) })
	return append(outages, plan{kind: report.Drain, nodes: today, takes: every}.split(func(n *cluster.Node) (string, bool) { return n.Name, true })...)
}

func namesOf(nodes []*cluster.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return names
}
