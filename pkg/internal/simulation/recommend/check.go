package recommend

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
)

// problem is one that a drill has found.
type problem struct {
	kind     report.DrillKind
	zone     string
	workload string
}

// noteToday finds what a cluster with fewer nodes must still manage.
func (c *consolidation) noteToday(ctx context.Context) (err error) {
	for _, w := range c.Workloads {
		if len(w.Pods) == 0 && w.Kind == cluster.Job && !w.Skipped {
			c.idle = append(c.idle, w)
		}
	}
	unable, err := c.startIdle(ctx)
	c.idle = slices.DeleteFunc(c.idle, func(w *cluster.Workload) bool {
		return slices.ContainsFunc(unable, func(one want) bool { return one.workload == w.Name })
	})
	if err == nil {
		c.problems, err = c.drill(ctx)
	}
	return err
}

// check is one way to try the cluster without some nodes. Unless it drains them, they go at once.
type check struct{ drain, restart, drills bool }

// checks repeat themselves, since ties between nodes decide a tight fit. What has passed would also with more nodes.
var checks = []check{{drain: true}, {restart: true, drills: true}, {}, {}, {}, {restart: true}}

func (c *consolidation) check(ctx context.Context, gone []*cluster.Node, how check) (placement report.Placement, wants []want, err error) {
	if how.drain {
		wants, err = c.checkDrain(ctx, gone)
		return placement, wants, err
	}
	defer c.Mark()()
	if wants, err = c.remove(ctx, gone); err != nil || len(wants) > 0 || !how.restart {
		return placement, wants, err
	}
	if wants, err = c.startIdle(ctx); err != nil || len(wants) > 0 {
		return placement, wants, err
	}
	if placement, err = simulation.ForecastOnce(ctx, c.Cluster, c.side, report.Restart, 1); err != nil {
		return placement, nil, err
	}
	harmed := slices.DeleteFunc(c.study.troubled(placement), func(name string) bool { return c.troubled[name] })
	if !c.crowding {
		harmed = append(harmed, placement.LostRedundancy(c.study.today)...)
	}
	lacksRoom := func(workload, lostZone string) {
		one := c.wantOn(workload, gone)
		if one.avoid = lostZone; one.spec != nil {
			one.zone = c.tightestZone(one)
		}
		wants = append(wants, one)
	}
	for _, name := range harmed {
		lacksRoom(name, "")
	}
	if len(wants) > 0 || !how.drills {
		return placement, wants, nil
	}
	problems, err := c.drill(ctx)
	for found := range problems {
		if !c.problems[found] {
			lacksRoom(found.workload, found.zone)
		}
	}
	return placement, wants, err
}

// checkDrain asks for room in the zone that has least once the nodes have gone, which need not be one that the pod has left.
func (c *consolidation) checkDrain(ctx context.Context, gone []*cluster.Node) (wants []want, err error) {
	drained, err := drill.Try(ctx, c.session, c.budgets, report.Drain, inDrainOrder(gone))
	for _, found := range drained.Problems {
		wants = append(wants, c.wantOn(found.Workload, gone))
	}
	if err != nil || len(wants) == 0 {
		return nil, err
	}
	defer c.Mark()()
	_, err = c.remove(ctx, gone)
	for i, one := range wants {
		if one.spec != nil {
			wants[i].zone = c.tightestZone(one)
		}
	}
	return wants, err
}

// startIdle gives each CronJob that is between runs a pod, one at a time.
func (c *consolidation) startIdle(ctx context.Context) (wants []want, err error) {
	for _, w := range c.idle {
		revert := c.Mark()
		refusals, err := scenario.Grow{Workload: w, Pods: 1}.Run(ctx, c.session)
		for _, refusal := range refusals {
			wants = append(wants, c.wantOf(refusal.Pod))
		}
		if revert(); err != nil {
			return nil, err
		}
	}
	return wants, nil
}

// drill returns the problems of the drills that the cluster has to survive.
func (c *consolidation) drill(ctx context.Context) (map[problem]bool, error) {
	problems := map[problem]bool{}
	try := func(kind report.DrillKind, zone string, nodes []*cluster.Node) error {
		result, err := drill.Try(ctx, c.session, c.budgets, kind, nodes)
		for _, found := range result.Problems {
			problems[problem{kind, zone, found.Workload}] = true
		}
		return err
	}
	switch c.study.Survive {
	case SurviveNode:
		for _, n := range slices.Clone(c.Nodes) {
			if err := try(report.Drain, "", []*cluster.Node{n}); err != nil {
				return nil, err
			}
		}
	case SurviveZone:
		for zone, nodes := range byZone(c.Nodes) {
			if err := try(report.Outage, zone, nodes); err != nil {
				return nil, err
			}
		}
	}
	return problems, nil
}

func byZone(nodes []*cluster.Node) map[string][]*cluster.Node {
	zones := map[string][]*cluster.Node{}
	for _, n := range nodes {
		if n.Zone() != "" {
			zones[n.Zone()] = append(zones[n.Zone()], n)
		}
	}
	return zones
}

// inDrainOrder has the nodes with the largest pods first, while there is still room for those.
func inDrainOrder(nodes []*cluster.Node) []*cluster.Node {
	largest := map[*cluster.Node]float64{}
	for _, n := range nodes {
		for _, p := range n.Pods {
			if !p.ComesWithNode() {
				largest[n] = max(largest[n], shareOf(p.Requests, n))
			}
		}
	}
	return slices.SortedFunc(slices.Values(nodes), func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(largest[b], largest[a]), cmp.Compare(a.Name, b.Name))
	})
}

// zoneLoss tries the outage of the zone that is busiest today, once some nodes have gone. It is nil in a cluster of one zone.
func (c *consolidation) zoneLoss(ctx context.Context, gone []*cluster.Node) (*report.ZoneLoss, error) {
	loss, requested := &report.ZoneLoss{}, map[string]int64{}
	for _, n := range c.Nodes {
		if requested[n.Zone()] += n.Requested[corev1.ResourceCPU]; n.Zone() != "" && (loss.Zone == "" || requested[n.Zone()] > requested[loss.Zone]) {
			loss.Zone = n.Zone()
		}
	}
	if !c.study.zoned {
		return nil, nil
	}
	defer c.Mark()()
	if _, err := c.remove(ctx, gone); err != nil {
		return nil, err
	}
	result, err := drill.Try(ctx, c.session, c.budgets, report.Outage, byZone(c.Nodes)[loss.Zone])
	if loss.UnplacedPods = result.UnplacedPods; err != nil {
		return nil, err
	}
	return loss, nil
}
