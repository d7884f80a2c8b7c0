package judge

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// Median returns the placement with the median number of nodes in use and, if there are several, the ranges of their figures.
func Median(placements []report.Placement) (report.Placement, *report.Ranges) {
	placements = slices.SortedStableFunc(slices.Values(placements), func(a, b report.Placement) int { return cmp.Compare(a.NodesUsed, b.NodesUsed) })
	if len(placements) == 1 {
		return placements[0], nil
	}
	over := func(figure func(report.Placement) int) report.Range {
		values := make([]int, len(placements))
		for i, placement := range placements {
			values[i] = figure(placement)
		}
		return report.Range{Min: slices.Min(values), Max: slices.Max(values)}
	}
	ranges := &report.Ranges{
		NodesUsed:     over(func(p report.Placement) int { return p.NodesUsed }),
		MonthlyCost:   over(func(p report.Placement) int { return int(math.Round(p.MonthlyCost)) }),
		GPUNodesFree:  over(func(p report.Placement) int { return p.GPUNodesFree }),
		UnplacedPods:  over(func(p report.Placement) int { return p.UnplacedPods }),
		DisplacedPods: over(func(p report.Placement) int { return p.DisplacedPods }),
		OnOneNode:     over(func(p report.Placement) int { return len(p.OnOneNode) }),
		InOneZone:     over(func(p report.Placement) int { return len(p.InOneZone) }),
		Pools:         map[string]report.Range{}, Resources: map[corev1.ResourceName]report.Range{},
	}
	// Every run has the same pools and resources, in the same order.
	for i, pool := range placements[0].Pools {
		ranges.Pools[pool.Name] = over(func(p report.Placement) int { return p.Pools[i].NodesUsed })
	}
	for i, usage := range placements[0].Resources {
		ranges.Resources[usage.Name] = over(func(p report.Placement) int {
			return cluster.Percent(p.Resources[i].Requested, p.Resources[i].Allocatable)
		})
	}
	return placements[len(placements)/2], ranges
}

// Extrapolate scales the placement on a sample of the nodes up to the whole cluster, pool by pool. What is true only of
// single nodes or workloads is left out.
func Extrapolate(sample, whole report.Placement) report.Placement {
	scale := func(part, of, to int) int { return int(math.Round(float64(part) * float64(to) / float64(max(1, of)))) }
	result := report.Placement{Nodes: whole.Nodes}
	for _, pool := range whole.Pools {
		if i := slices.IndexFunc(sample.Pools, func(other report.Pool) bool { return other.Name == pool.Name }); i >= 0 {
			pool.NodesUsed = scale(sample.Pools[i].NodesUsed, sample.Pools[i].Nodes, pool.Nodes)
			pool.MonthlyCost = math.Round(sample.Pools[i].MonthlyCost * float64(pool.Nodes) / float64(max(1, sample.Pools[i].Nodes)))
		}
		result.MonthlyCost += pool.MonthlyCost
		result.Pools, result.NodesUsed = append(result.Pools, pool), result.NodesUsed+pool.NodesUsed
	}
	for _, size := range whole.GPUNodes {
		if i := slices.IndexFunc(sample.GPUNodes, func(other report.GPUNodes) bool { return other.GPUs == size.GPUs }); i >= 0 {
			size.Free = scale(sample.GPUNodes[i].Free, sample.GPUNodes[i].Nodes, size.Nodes)
		}
		result.GPUNodes, result.GPUNodesFree = append(result.GPUNodes, size), result.GPUNodesFree+size.Free
	}
	for i, usage := range whole.Resources {
		if part := sample.Resources[i]; part.Requested > 0 {
			usage.Allocatable = int64(float64(usage.Requested) * float64(part.Allocatable) / float64(part.Requested))
		}
		result.Resources = append(result.Resources, usage)
	}
	result.UnplacedPods, result.Unplaced, result.DisplacedPods = whole.UnplacedPods, whole.Unplaced, whole.DisplacedPods
	return result
}
