package recommend

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// fewestRuns of a config's scenario give a range.
const fewestRuns = 2

// freshRuns is how often the best candidate's scenario is run. A repack has nothing else to wait for.
func (st *study) freshRuns() int {
	if st.Scenario == report.Repack {
		return fewestRuns
	}
	return fewestRuns + 1
}

// assessment is what fresh runs, after the search, have shown of one config.
type assessment struct {
	report.Estimate
	// harms is true if most runs of the scenario leave a workload worse off.
	harms bool
	// unconfirmed is true if time ran out before any set of nodes had passed.
	unconfirmed bool
	// tolerated is what its consolidation did not count as harm.
	tolerated   tolerated
	descheduler *report.Descheduler
	secondary   *report.Cost
}

// inTime is for a figure that a report can do without.
func inTime(err error) error {
	if errors.Is(err, simulation.ErrOutOfTime) {
		return nil
	}
	return err
}

// forecasts returns at least one, the cheapest first.
func (c *copyOfCluster) forecasts(ctx context.Context, runs int) (placements []report.Placement, err error) {
	for len(placements) < runs && err == nil {
		var placement report.Placement
		if placement, err = simulation.ForecastOnce(ctx, c.Cluster, c.side, c.study.Scenario, c.study.every); err == nil {
			placements = append(placements, placement)
		}
	}
	if slices.SortFunc(placements, func(a, b report.Placement) int { return cmp.Compare(a.MonthlyCost, b.MonthlyCost) }); len(placements) > 0 {
		err = inTime(err)
	}
	return placements, err
}

func (st *study) costOf(placements []report.Placement) *report.Cost {
	runs := len(placements)
	return &report.Cost{Median: placements[runs/2].MonthlyCost, Min: placements[0].MonthlyCost, Max: placements[runs-1].MonthlyCost, Runs: runs, Estimated: st.every > 1}
}

// harms leaves out the trouble that the present config has too.
func (st *study) harms(placements []report.Placement, known tolerated) bool {
	bad := 0
	for _, p := range placements {
		if len(p.LostRedundancy(st.today)) > 0 || slices.ContainsFunc(st.troubled(p), func(name string) bool { return !known.troubled[name] }) {
			bad++
		}
	}
	return 2*bad > len(placements)
}

// assessPresent gives the serving config the same treatment as a candidate. It sends what goes wrong in its scenario first.
func (c *copyOfCluster) assessPresent(ctx context.Context, today *report.Estimate, send chan<- tolerated) (*assessment, error) {
	st := c.study
	placements, err := c.forecasts(ctx, fewestRuns)
	if err != nil {
		return nil, err
	}
	known := tolerated{troubled: map[string]bool{}}
	for _, p := range placements {
		for _, name := range st.troubled(p) {
			known.troubled[name] = true
		}
	}
	send <- known
	known.crowding = slices.ContainsFunc(placements, func(p report.Placement) bool { return len(p.LostRedundancy(st.today)) > 0 })
	a := &assessment{}
	if st.Scenario == report.Repack {
		a.Estimate = c.estimateRepacked(placements[len(placements)/2])
	} else if err := c.consolidate(ctx, known, nil, a, today); err != nil {
		return nil, err
	}
	a.InUse, a.harms = st.costOf(placements), st.harms(placements, known)
	return a, nil
}

// assess returns nil if time runs out before the candidate's first run.
func (st *study) assess(ctx context.Context, best *candidate, known tolerated) (*assessment, error) {
	st.progress("Checking the best config, and which nodes it can spare")
	a := &assessment{}
	group, ctx := errgroup.WithContext(ctx)
	in := func(config string, use func(*copyOfCluster) error) error {
		c, err := st.open(ctx, config)
		if err != nil {
			return inTime(err)
		}
		defer c.Close()
		return inTime(use(c))
	}
	if st.Scenario == report.Restart {
		group.Go(func() error {
			return in(best.revision.Config, func(c *copyOfCluster) error { return c.consolidate(ctx, known, nil, a, nil) })
		})
	}
	var placements []report.Placement
	group.Go(func() error {
		err := in(best.revision.Config, func(c *copyOfCluster) (err error) {
			if placements, err = c.forecasts(ctx, st.freshRuns()); err != nil {
				return err
			}
			if st.Scenario == report.Repack {
				a.Estimate = c.estimateRepacked(placements[len(placements)/2])
				return nil
			}
			a.descheduler, err = c.deschedule(ctx)
			return err
		})
		if err != nil || st.For != EKS {
			return err
		}
		free := st.space
		free.platform = Operator
		secondary, err := st.compile(free, free.start())
		if err != nil || secondary == nil {
			return err
		}
		return in(secondary.revision.Config, func(c *copyOfCluster) error {
			placements, err := c.forecasts(ctx, fewestRuns)
			if err == nil {
				a.secondary = st.costOf(placements)
			}
			return err
		})
	})
	if err := group.Wait(); err != nil || len(placements) == 0 || a.Nodes == 0 {
		return nil, err
	}
	a.InUse, a.harms = st.costOf(placements), st.harms(placements, known)
	return a, nil
}

// catchUp checks a config without the nodes that a cheaper one can spare. Which nodes are found is partly luck, and luck
// must not pass for a difference between configs. It changes nothing unless all checks end in time.
func (st *study) catchUp(ctx context.Context, config string, a, other *assessment) error {
	if st.Scenario == report.Repack || a.MonthlyCost <= other.MonthlyCost || ctx.Err() != nil {
		return nil
	}
	c, err := st.open(ctx, config)
	if err != nil {
		return inTime(err)
	}
	defer c.Close()
	again := *a
	if err = c.consolidate(ctx, a.tolerated, other.RemovableNodes, &again, nil); err == nil && ctx.Err() == nil && again.MonthlyCost < a.MonthlyCost {
		again.InUse = a.InUse
		*a = again
	}
	return err
}

// consolidate fills in an estimate and, unless today is nil, that one's outage too.
func (c *copyOfCluster) consolidate(ctx context.Context, known tolerated, without []string, a *assessment, today *report.Estimate) error {
	con := c.newConsolidation(known)
	found, err := con.run(ctx, without)
	if err != nil {
		return err
	}
	a.Estimate = c.estimate(found.placement, inDrainOrder(found.gone), func(n *cluster.Node) report.KeptNode {
		kept := report.KeptNode{Name: n.Name, Reason: con.anchors[n], Anchored: con.anchors[n] != ""}
		if !kept.Anchored && con.needed[n] != "" {
			kept.Reason = con.needed[n] + " needs it"
		}
		return kept
	})
	a.Confirmations, a.unconfirmed, a.tolerated = found.passed, found.passed == 0 && ctx.Err() != nil, known
	if a.ZoneLoss, err = con.zoneLoss(ctx, found.gone); err == nil && today != nil {
		today.ZoneLoss, err = con.zoneLoss(ctx, nil)
	}
	return inTime(err)
}

// estimateRepacked counts the nodes that stay empty as removable, since no pod has to leave them.
func (c *copyOfCluster) estimateRepacked(p report.Placement) report.Estimate {
	var gone []*cluster.Node
	for _, load := range p.Loads {
		if n := c.Node(load.Name); !load.Used && anchorOf(c.session, c.budgets, n) == "" {
			gone = append(gone, n)
		}
	}
	return c.estimate(p, gone, func(n *cluster.Node) report.KeptNode {
		anchor := anchorOf(c.session, c.budgets, n)
		return report.KeptNode{Name: n.Name, Reason: anchor, Anchored: anchor != ""}
	})
}

// estimate describes the cluster without some nodes. kept is nil for today's.
func (c *copyOfCluster) estimate(p report.Placement, gone []*cluster.Node, kept func(*cluster.Node) report.KeptNode) report.Estimate {
	e := report.Estimate{
		Nodes: len(c.Nodes) - len(gone), UnplacedPods: p.UnplacedPods, RemovableNodes: []string{}, KeptNodes: []report.KeptNode{},
		OnOneNode: append([]string{}, p.OnOneNode...), InOneZone: append([]string{}, p.InOneZone...),
	}
	isGone, pools, hourly := map[*cluster.Node]bool{}, map[string]report.PoolCost{}, 0.0
	for _, n := range gone {
		isGone[n], e.RemovableNodes = true, append(e.RemovableNodes, n.Name)
	}
	for _, n := range c.Nodes {
		pool := pools[n.Pool]
		if !isGone[n] {
			pool.Nodes, pool.MonthlyCost, hourly = pool.Nodes+1, pool.MonthlyCost+n.Hourly, hourly+n.Hourly
		}
		if pools[n.Pool] = pool; !isGone[n] && kept != nil {
			node := kept(n)
			node.Reason = cmp.Or(node.Reason, "the pods need its room")
			e.KeptNodes = append(e.KeptNodes, node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		e.Pools = append(e.Pools, report.PoolCost{Name: name, Nodes: pools[name].Nodes, MonthlyCost: price.Monthly(pools[name].MonthlyCost)})
	}
	e.MonthlyCost = price.Monthly(hourly)
	return e
}
