package view

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// noForecast stands for a figure of a run that did not finish.
const noForecast = "?"

// row is one figure for each of the columns.
type row struct {
	label string
	// part is true for a row that breaks down the one above.
	part  bool
	cells []string
}

// verdicts has a cell for each of the columns.
func (v *view) verdicts() []string {
	cells := []string{printer.EmptyCell, "baseline"}
	for _, c := range v.candidates {
		cells = append(cells, string(c.Verdict))
	}
	return cells
}

func (v *view) figures() []row {
	if !v.forecasts() {
		return nil
	}
	rows := []row{v.row("Nodes used", func(c column) string { return outOf(c.spans().NodesUsed, c.Placement.Nodes) })}
	cost := v.row("Cost of used nodes a month", func(c column) string { return span(c.spans().MonthlyCost) })
	rows = slices.Concat(rows, v.poolRows(), []row{cost}, v.resourceRows(), v.gpuRows())
	rows = append(rows, v.row("Pods unplaced", func(c column) string { return span(c.spans().UnplacedPods) }))
	if v.WhatIf != nil {
		displaced := v.row("new, or running today", func(c column) string { return span(c.spans().DisplacedPods) })
		displaced.part, displaced.cells[0] = true, printer.EmptyCell
		rows = append(rows, displaced)
	}
	rows = slices.Concat(rows,
		v.rowUnlessZero("Workloads all on one node", func(r report.Ranges) report.Range { return r.OnOneNode }),
		v.rowUnlessZero("Workloads all in one zone", func(r report.Ranges) report.Range { return r.InOneZone }))
	if slices.ContainsFunc(v.candidates, func(c column) bool { return len(c.LostRedundancy) > 0 }) {
		lost := v.row("Workloads that lose redundancy", func(c column) string { return wording.Number(len(c.LostRedundancy)) })
		lost.cells[0], lost.cells[1] = printer.EmptyCell, printer.EmptyCell
		rows = append(rows, lost)
	}
	return rows
}

func (v *view) row(label string, figure func(column) string) row {
	r := row{label: label}
	for _, c := range v.columns() {
		cell := noForecast
		if c.finished() {
			cell = figure(c)
		}
		r.cells = append(r.cells, cell)
	}
	return r
}

func (v *view) rowUnlessZero(label string, figure func(report.Ranges) report.Range) []row {
	if slices.ContainsFunc(v.columns(), func(c column) bool { return c.Estimated }) || !slices.ContainsFunc(v.columns(), func(c column) bool { return c.finished() && figure(c.spans()).Max > 0 }) {
		return nil
	}
	return []row{v.row(label, func(c column) string { return span(figure(c.spans())) })}
}

// pools are those of today and those that a what-if adds, largest first.
func (v *view) pools() []report.Pool {
	var pools []report.Pool
	for _, pool := range slices.Concat(v.Today.Placement.Pools, v.Baseline.Placement.Pools) {
		if !slices.ContainsFunc(pools, func(known report.Pool) bool { return known.Name == pool.Name }) {
			pools = append(pools, pool)
		}
	}
	slices.SortStableFunc(pools, func(a, b report.Pool) int { return b.Nodes - a.Nodes })
	return pools
}

// poolUse is zero for a pool that the column does not have.
func (c column) poolUse(name string) (used report.Range, nodes int) {
	i := slices.IndexFunc(c.Placement.Pools, func(pool report.Pool) bool { return pool.Name == name })
	if i < 0 {
		return report.Range{}, 0
	}
	used, ranged := c.spans().Pools[name]
	if !ranged {
		used = exactly(c.Placement.Pools[i].NodesUsed)
	}
	return used, c.Placement.Pools[i].Nodes
}

func (v *view) poolRows() (rows []row) {
	all := v.pools()
	if len(all) < 2 {
		return nil
	}
	shown, more := capped(all, v.groups)
	for _, pool := range shown {
		rows = append(rows, v.row(v.quote(pool.Name), func(c column) string { return outOf(c.poolUse(pool.Name)) }))
	}
	if more > 0 {
		rows = append(rows, v.row(wording.Count(more, "more pool"), func(c column) string {
			used, nodes := 0, 0
			for _, pool := range c.Placement.Pools {
				if !slices.ContainsFunc(shown, func(p report.Pool) bool { return p.Name == pool.Name }) {
					used, nodes = used+pool.NodesUsed, nodes+pool.Nodes
				}
			}
			return outOf(exactly(used), nodes)
		}))
	}
	return asParts(rows)
}

func (v *view) resourceRows() (rows []row) {
	var names []corev1.ResourceName
	for _, c := range v.columns() {
		for _, usage := range c.Placement.Resources {
			if usage.Requested > 0 && !slices.Contains(names, usage.Name) {
				names = append(names, usage.Name)
			}
		}
	}
	for _, name := range names {
		label := v.quote(string(name))
		switch name {
		case corev1.ResourceCPU:
			label = "CPU"
		case corev1.ResourceMemory:
			label = "Memory"
		case "nvidia.com/gpu":
			label = "GPUs"
		}
		rows = append(rows, v.row(label+" requested on used nodes", func(c column) string { return c.share(name) }))
	}
	return rows
}

func (c column) share(name corev1.ResourceName) string {
	i := slices.IndexFunc(c.Placement.Resources, func(usage report.Usage) bool { return usage.Name == name })
	if i < 0 || c.Placement.Resources[i].Allocatable == 0 {
		return printer.EmptyCell
	}
	share, ranged := c.spans().Resources[name]
	if usage := c.Placement.Resources[i]; !ranged {
		share = exactly(int(math.Round(100 * float64(usage.Requested) / float64(usage.Allocatable))))
	}
	return span(share) + "%"
}

func (v *view) gpuRows() []row {
	var sizes []int64
	for _, size := range slices.Concat(v.Today.Placement.GPUNodes, v.Baseline.Placement.GPUNodes) {
		sizes = append(sizes, size.GPUs)
	}
	slices.Sort(sizes)
	if sizes = slices.Compact(sizes); len(sizes) == 0 {
		return nil
	}
	total := v.row("GPU nodes wholly free", func(c column) string {
		nodes := 0
		for _, size := range c.Placement.GPUNodes {
			nodes += size.Nodes
		}
		return outOf(c.spans().GPUNodesFree, nodes)
	})
	if len(sizes) == 1 {
		return []row{total}
	}
	var parts []row
	for _, gpus := range sizes {
		parts = append(parts, v.row("with "+wording.Count(int(gpus), "GPU"), func(c column) string {
			i := slices.IndexFunc(c.Placement.GPUNodes, func(size report.GPUNodes) bool { return size.GPUs == gpus })
			if i < 0 {
				return printer.EmptyCell
			}
			return outOf(exactly(c.Placement.GPUNodes[i].Free), c.Placement.GPUNodes[i].Nodes)
		}))
	}
	return append([]row{total}, asParts(parts)...)
}

func asParts(rows []row) []row {
	for i := range rows {
		rows[i].part = true
	}
	return rows
}

func span(r report.Range) string {
	if r.Min == r.Max {
		return wording.Number(r.Min)
	}
	return wording.Number(r.Min) + "-" + wording.Number(r.Max)
}

func outOf(r report.Range, total int) string {
	if total == 0 {
		return printer.EmptyCell
	}
	return fmt.Sprintf("%s of %s", span(r), wording.Number(total))
}
