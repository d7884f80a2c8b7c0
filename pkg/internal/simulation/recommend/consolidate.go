package recommend

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
)

const (
	// Single nodes of a class are tried until so many pods have moved in vain.
	maxInVain = 40
)

// consolidation finds the nodes that can go, starting from where the pods are today.
type consolidation struct {
	*copyOfCluster
	anchors map[*cluster.Node]string
	// needed has, for a node that had to be put back, the workload that needs it.
	needed map[*cluster.Node]string
	// homes has each pod's node of today, by its namespace and name.
	homes map[[2]string]*cluster.Node
	tolerated
}

// tolerated is what goes wrong with all nodes too.
type tolerated struct {
	troubled map[string]bool
	// crowding is true if the config loses redundancy in a restart.
	crowding bool
	// idle are the workloads without pods that could start one today, and problems those of today's drills.
	idle     []*cluster.Workload
	problems map[problem]bool
}

// outcome is the nodes that can go, and the cluster without them after a restart.
type outcome struct {
	gone      []*cluster.Node
	passed    int
	placement report.Placement
}

func (c *copyOfCluster) newConsolidation(t tolerated) *consolidation {
	con := &consolidation{copyOfCluster: c, tolerated: t, anchors: map[*cluster.Node]string{}, needed: map[*cluster.Node]string{}, homes: map[[2]string]*cluster.Node{}}
	for _, n := range c.Nodes {
		con.anchors[n] = anchorOf(c.session, c.budgets, n)
		for _, p := range n.Pods {
			con.homes[[2]string{p.Workload.Namespace, p.Origin}] = n
		}
	}
	return con
}

// run starts without the named nodes, or else without those that it finds, and puts nodes back until each check has passed.
// If time runs out before one with a restart has, no node can go.
func (c *consolidation) run(ctx context.Context, without []string) (best outcome, err error) {
	best.placement = c.study.today
	var gone []*cluster.Node
	for _, name := range without {
		gone = append(gone, c.Node(name))
	}
	if err = c.noteToday(ctx); err == nil && len(gone) == 0 {
		gone, err = c.explore(ctx)
	}
	for step, misses := 0, 0; err == nil && step < len(checks) && len(gone) > 0; {
		start := time.Now()
		placement, wants, checkErr := c.check(ctx, gone, checks[step])
		if err = checkErr; err != nil {
			break
		}
		if len(wants) > 0 {
			misses++
			gone = c.putBack(gone, wants)
			gone = gone[:len(gone)-c.retreat(ctx, len(gone), misses, time.Since(start))]
		} else if step++; checks[step-1].restart {
			best.placement, best.passed = placement, best.passed+1
		}
		if best.passed > 0 {
			best.gone = gone
		}
	}
	return best, inTime(err)
}

// retreat is how many more nodes are put back, so that a check passes while there is time.
func (c *consolidation) retreat(ctx context.Context, gone, misses int, took time.Duration) int {
	const patience = 8
	deadline, _ := ctx.Deadline()
	if misses > patience || time.Until(deadline) < 2*max(took, c.study.trialTime()) {
		return (gone + 9) / 10
	}
	return 0
}

// explore takes each class in turn: first all that it should be able to spare, and then single nodes.
func (c *consolidation) explore(ctx context.Context) (gone []*cluster.Node, err error) {
	defer c.Mark()()
	for _, class := range classesOf(c.Nodes) {
		without := func(nodes []*cluster.Node, out func(*cluster.Node) bool) []*cluster.Node {
			return slices.DeleteFunc(slices.Clone(nodes), out)
		}
		candidates := without(class, func(n *cluster.Node) bool { return c.anchors[n] != "" })
		some := newLedger(class, c.study.Survive).takeAll(candidates)
		for wants := []want{{}}; len(wants) > 0 && len(some) > 0; {
			if wants, err = c.removeIfAllFit(ctx, some); err != nil {
				return nil, err
			} else if len(wants) > 0 {
				some = c.putBack(some, wants)
			}
		}
		gone = append(gone, some...)
		isGone := func(n *cluster.Node) bool { return c.Node(n.Name) == nil }
		for inVain := 0; inVain < maxInVain; {
			class, candidates = without(class, isGone), without(candidates, isGone)
			n := newLedger(class, c.study.Survive).take(candidates)
			if n == nil {
				break
			}
			wants, err := c.removeIfAllFit(ctx, []*cluster.Node{n})
			if err != nil {
				return nil, err
			}
			if len(wants) == 0 {
				gone = append(gone, n)
			} else {
				c.needed[n], inVain, candidates = wants[0].workload, inVain+movable(n), without(candidates, func(other *cluster.Node) bool { return other == n })
			}
		}
	}
	return gone, nil
}

// squeeze removes more nodes of the large classes than is likely to work. It returns the pods that are left over, and the
// cost of the nodes that stay, and of room for those pods.
func (c *consolidation) squeeze(ctx context.Context) (leftOver int, monthly float64, err error) {
	// The last pods fill their nodes only so far.
	const largeClass, lastFill = 10, 0.7
	var gone []*cluster.Node
	for _, class := range classesOf(c.Nodes) {
		if len(class) >= largeClass {
			gone = append(gone, newLedger(class, "").takeAll(slices.DeleteFunc(slices.Clone(class), func(n *cluster.Node) bool { return c.anchors[n] != "" }))...)
		}
	}
	defer c.Mark()()
	wants, err := c.remove(ctx, gone)
	hourly := 0.0
	for _, n := range c.Nodes {
		hourly += n.Hourly
	}
	for _, w := range wants {
		if w.home != nil && w.avoid == "" && !w.tied {
			hourly, leftOver = hourly+w.home.Hourly*shareOf(w.requests, w.home)/lastFill, leftOver+1
		}
	}
	return leftOver, price.Monthly(hourly), err
}

// shareOf is how much of a node a pod takes, by the resource of which it takes most.
func shareOf(requests []cluster.Amount, n *cluster.Node) (share float64) {
	for _, r := range requests {
		if n.Allocatable[r.Name] > 0 {
			share = max(share, float64(r.Value)/float64(n.Allocatable[r.Name]))
		}
	}
	return share
}

func movable(n *cluster.Node) int {
	return len(slices.DeleteFunc(slices.Clone(n.Pods), (*cluster.Pod).ComesWithNode))
}

func (c *consolidation) removeIfAllFit(ctx context.Context, nodes []*cluster.Node) ([]want, error) {
	revert := c.Mark()
	wants, err := c.remove(ctx, nodes)
	if len(wants) > 0 || err != nil {
		revert()
	} else {
		c.Keep()
	}
	return wants, err
}

// remove deletes nodes at once, as preview's what-if does, and returns the pods that find no node or crowd together.
func (c *consolidation) remove(ctx context.Context, nodes []*cluster.Node) (wants []want, err error) {
	if len(nodes) == len(c.Nodes) {
		return []want{{}}, nil
	}
	moved, victims := map[*cluster.Workload]*cluster.Pod{}, len(c.Victims)
	c.RemoveNodes(nodes, func(p *cluster.Pod) {
		if c.Lose(p); !p.ComesWithNode() && !p.Terminating {
			moved[p.Workload] = p
		}
	})
	refusals, err := scenario.Settle{}.Run(ctx, c.session)
	for _, refusal := range refusals {
		wants = append(wants, c.wantOf(refusal.Pod))
	}
	for _, victim := range c.Victims[victims:] {
		if moved[victim.Workload] = victim; victim.Anchor != "" || victim.Workload.Kind == cluster.Bare {
			wants = append(wants, c.wantOf(victim))
		}
	}
	for _, w := range slices.SortedFunc(maps.Keys(moved), func(a, b *cluster.Workload) int { return cmp.Compare(a.Name, b.Name) }) {
		if node, zone := w.Crowding(); node != nil && !slices.Contains(c.study.today.OnOneNode, w.Name) || zone != "" && c.study.zoned && !slices.Contains(c.study.today.InOneZone, w.Name) {
			apart := c.wantOf(moved[w])
			apart.avoid = zone
			wants = append(wants, apart)
		}
	}
	return wants, err
}
