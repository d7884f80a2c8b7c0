package drill

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// spareShare is how much of a pool's free room in a zone a batch may take away. The rest makes up for pods that do not pack.
const spareShare = 0.7

// batches returns groups of nodes that pass a drain together. alone has the verdicts on single nodes, and gets those found here.
func (d *driller) batches(ctx context.Context, nodes []*cluster.Node, alone map[*cluster.Node]report.DrillVerdict) (passed [][]string, err error) {
	nodes = where(nodes, func(n *cluster.Node) bool { return alone[n] == "" || alone[n] == report.Passes })
	for queue := d.propose(nodes); len(queue) > 0; queue = queue[1:] {
		batch, verdict := queue[0], report.Passes
		if len(batch) > 1 || alone[batch[0]] == "" {
			result, err := d.judgeOnly(ctx, plan{kind: report.Drain, nodes: batch, together: true})
			if verdict = result.Verdict; err != nil {
				return passed, err
			}
		}
		switch half := len(batch) / 2; {
		case verdict == report.Passes:
			passed = append(passed, namesOf(batch))
			for _, n := range batch {
				alone[n] = verdict
			}
		case half == 0:
			alone[batch[0]] = verdict
		default:
			queue = append(queue, batch[:half], batch[half:])
		}
		d.progress()
	}
	return passed, nil
}

// propose puts each node into the first batch that leaves its pool room, and every workload without a budget a replica.
func (d *driller) propose(nodes []*cluster.Node) (batches [][]*cluster.Node) {
	type room struct {
		pool, zone string
		resource   corev1.ResourceName
	}
	rooms := func(n *cluster.Node) []room {
		return []room{{n.Pool, n.Zone(), corev1.ResourceCPU}, {n.Pool, n.Zone(), corev1.ResourceMemory}, {n.Pool, n.Zone(), corev1.ResourcePods}}
	}
	free := map[room]int64{}
	for _, n := range d.Nodes {
		for _, r := range rooms(n) {
			free[r] += n.Free(r.resource)
		}
	}
	type tally struct {
		taken map[room]int64
		pods  map[*cluster.Workload]int
	}
	var tallies []tally
	for _, n := range nodes {
		unguarded := map[*cluster.Workload]int{}
		for _, p := range n.Pods {
			if p.Healthy() && !p.ComesWithNode() && p.Workload.Kind != cluster.Job && len(d.budgets.Of(p)) == 0 {
				unguarded[p.Workload]++
			}
		}
		i := slices.IndexFunc(tallies, func(t tally) bool {
			for w, pods := range unguarded {
				if t.pods[w] > 0 && t.pods[w]+pods >= w.Healthy() {
					return false
				}
			}
			return !slices.ContainsFunc(rooms(n), func(r room) bool {
				return t.taken[r] > 0 && float64(t.taken[r]+n.Allocatable[r.resource]) > spareShare*float64(free[r])
			})
		})
		if i < 0 {
			i, batches, tallies = len(batches), append(batches, nil), append(tallies, tally{map[room]int64{}, map[*cluster.Workload]int{}})
		}
		batches[i] = append(batches[i], n)
		for _, r := range rooms(n) {
			tallies[i].taken[r] += n.Allocatable[r.resource]
		}
		for w, pods := range unguarded {
			tallies[i].pods[w] += pods
		}
	}
	return batches
}
