package recommend

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

const (
	// deschedulerRuns is how often the policy is run. Budgets let only some pods go in each.
	deschedulerRuns = 5
	// mostThreshold keeps the policy off nodes that are as full as packing makes them.
	mostThreshold = 70
)

const policyFormat = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: pack
  plugins:
    balance:
      enabled: [HighNodeUtilization]
  pluginConfig:
  - name: DefaultEvictor
    args: {nodeFit: true}
  - name: HighNodeUtilization
    args:
      thresholds: {cpu: %d, memory: %[1]d}
`

// fullness is the lowest threshold under which the descheduler counts a node as lightly used.
func fullness(n *cluster.Node) int {
	share := func(name corev1.ResourceName) int {
		return int(math.Ceil(100 * float64(n.Requested[name]) / float64(max(1, n.Allocatable[name]))))
	}
	return max(share(corev1.ResourceCPU), share(corev1.ResourceMemory))
}

// deschedule returns the better of a few policies that empty lightly used nodes, or nil. The plugin moves pods only while
// the nodes above its threshold have room, so the highest threshold is not the best.
func (c *copyOfCluster) deschedule(ctx context.Context) (best *report.Descheduler, err error) {
	var levels []int
	for _, n := range c.Nodes {
		levels = append(levels, min(mostThreshold, fullness(n)))
	}
	slices.Sort(levels)
	for _, threshold := range slices.Compact([]int{levels[len(levels)/2], levels[len(levels)*3/4]}) {
		one, err := c.descheduleBelow(ctx, threshold)
		if err != nil {
			return best, err
		}
		if one != nil && one.MonthlyCost < c.study.today.MonthlyCost && (best == nil || one.MonthlyCost < best.MonthlyCost) {
			best = one
		}
	}
	return best, nil
}

// descheduleBelow stands in for the descheduler, and leaves placing to the scheduler. It is nil if a pod is left without a node.
func (c *copyOfCluster) descheduleBelow(ctx context.Context, threshold int) (*report.Descheduler, error) {
	defer c.Mark()()
	for range deschedulerRuns {
		if c.evictBelow(threshold) == 0 {
			break
		}
		refusals, err := scenario.Settle{}.Run(ctx, c.session)
		if err != nil || len(refusals) > 0 {
			return nil, err
		}
	}
	placement := c.Placement()
	return &report.Descheduler{
		Policy: fmt.Sprintf(policyFormat, threshold), Runs: deschedulerRuns, EmptyNodes: placement.Nodes - placement.NodesUsed, MonthlyCost: placement.MonthlyCost,
	}, nil
}

// evictBelow is one run of HighNodeUtilization. It stops when the other nodes, added up, have no more room.
func (c *copyOfCluster) evictBelow(threshold int) (evicted int) {
	var low, others []*cluster.Node
	free := amounts{}
	for _, n := range c.Nodes {
		if fullness(n) <= threshold {
			low = append(low, n)
		} else if !n.Spec.Unschedulable {
			others = append(others, n)
			for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
				free[name] += float64(n.Free(name))
			}
		}
	}
	slices.SortStableFunc(low, func(a, b *cluster.Node) int {
		return cmp.Compare(a.Requested[corev1.ResourceMemory], b.Requested[corev1.ResourceMemory])
	})
	for _, n := range low {
		for _, p := range slices.SortedStableFunc(slices.Values(n.Pods), func(a, b *cluster.Pod) int { return cmp.Compare(a.Priority, b.Priority) }) {
			if min(free[corev1.ResourceCPU], free[corev1.ResourceMemory], free[corev1.ResourcePods]) <= 0 {
				return evicted
			}
			if !c.evictable(p, others) {
				continue
			}
			c.Lose(p)
			evicted++
			for _, r := range p.Requests {
				free[r.Name] -= float64(r.Value)
			}
		}
	}
	return evicted
}

// evictable follows DefaultEvictor with nodeFit, and the plugin's own test of the fuller nodes' taints.
func (c *copyOfCluster) evictable(p *cluster.Pod, fuller []*cluster.Node) bool {
	if p.ComesWithNode() || p.Terminating || p.Workload.Kind == cluster.Bare || p.Priority >= cluster.SystemPriority || p.Stays != "" || p.Obstacle != "" ||
		c.side.For(p.Profile) == nil || p.Anchor == snapshot.LocalStorageAnchor || c.budgets.Refuses(p) != "" {
		return false
	}
	spec, none := c.Spec(p).Spec, func(*corev1.Taint) bool { return false }
	admits, tolerates := podinfo.Admits(&spec, none), podinfo.Admits(&corev1.PodSpec{Tolerations: spec.Tolerations}, none)
	return slices.ContainsFunc(fuller, func(n *cluster.Node) bool { return tolerates(n.Node) }) && slices.ContainsFunc(c.Nodes, func(n *cluster.Node) bool {
		return n != p.Node && !n.Spec.Unschedulable && admits(n.Node) && !slices.ContainsFunc(p.Requests, func(r cluster.Amount) bool { return r.Value > n.Free(r.Name) })
	})
}
