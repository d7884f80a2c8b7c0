package simulation

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// summarize joins the runs of one scheduler, of which there is at least one.
func summarize(label string, runs []*play) report.Candidate {
	result := report.Candidate{Forecast: report.Forecast{File: label}, Findings: []report.Finding{}}
	var placements []report.Placement
	seen := map[findingKey]bool{}
	for i, run := range runs {
		placements = append(placements, run.placement)
		if coverage := run.tally.coverage(); i == 0 || coverage.RehearsedPods < result.Coverage.RehearsedPods || complete(result.Coverage) {
			result.Coverage = coverage
		}
		for _, finding := range run.tally.findings {
			result.Findings = append(result.Findings, *finding)
		}
	}
	slices.SortFunc(result.Findings, func(a, b report.Finding) int {
		return cmp.Or(compareTruth(a.OnScaleUp, b.OnScaleUp), cmp.Compare(b.Pods, a.Pods), cmp.Compare(a.Workload, b.Workload), cmp.Compare(b.Problem, a.Problem))
	})
	result.Findings = slices.DeleteFunc(result.Findings, func(finding report.Finding) bool {
		key := findingKey{finding.Workload, finding.Problem, finding.Owner}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	slices.SortStableFunc(placements, func(a, b report.Placement) int { return cmp.Compare(a.NodesUsed, b.NodesUsed) })
	if result.Placement = placements[len(placements)/2]; len(runs) > 1 {
		result.Ranges = rangesOf(placements)
	}
	return result
}

func complete(coverage report.Coverage) bool {
	return coverage.RehearsedPods == coverage.Pods && len(coverage.NotCovered) == 0 && !coverage.OutOfTime && !coverage.OnlyUnowned
}

// verdictOn also returns the reason of an Inconclusive verdict.
func (w *world) verdictOn(c report.Candidate, whatIf, needsPods bool) (report.Verdict, string) {
	covered := c.Coverage
	// Which nodes a pod may take is then the same, whatever the cluster holds besides.
	sampleSuffices := c.OnlyScoring && !whatIf
	switch {
	case len(w.nodeGaps) > 0 && !sampleSuffices:
		return report.Inconclusive, "the snapshot is incomplete"
	case len(c.Findings) > 0:
		return report.Harmful, ""
	case c.Error != "":
		return report.Inconclusive, "its rehearsal broke off"
	case len(w.podGaps) > 0 && !sampleSuffices:
		return report.Inconclusive, "the snapshot is incomplete"
	case covered.OutOfTime && (!sampleSuffices || covered.RehearsedPods == 0):
		return report.Inconclusive, "time ran out before every pod was rehearsed"
	case whatIf && c.Placement.DisplacedPods > 0:
		return report.DoesNotFit, ""
	case covered.OnlyUnowned && needsPods:
		return report.Inconclusive, "there was no workload to restart"
	case covered.Pods == 0 && needsPods:
		return report.Inconclusive, "no pod names one of its profiles, so nothing was rehearsed"
	case covered.Pods > 0 && !complete(covered) && !sampleSuffices:
		return report.Inconclusive, "it did no harm to the pods that were rehearsed, but some were not covered"
	default:
		return report.Safe, ""
	}
}

func rangesOf(placements []report.Placement) *report.Ranges {
	over := func(figure func(report.Placement) int) report.Range {
		values := make([]int, len(placements))
		for i, placement := range placements {
			values[i] = figure(placement)
		}
		return report.Range{Min: slices.Min(values), Max: slices.Max(values)}
	}
	ranges := &report.Ranges{
		NodesUsed:     over(func(p report.Placement) int { return p.NodesUsed }),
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
		ranges.Resources[usage.Name] = over(func(p report.Placement) int { return percent(p.Resources[i].Requested, p.Resources[i].Allocatable) })
	}
	return ranges
}
