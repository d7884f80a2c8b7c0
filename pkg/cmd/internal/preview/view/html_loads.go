package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/markup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// maxNodeRows is how many nodes get a row each. More would not fit two printed pages.
const maxNodeRows = 64

func (p *page) loads() {
	columns := slices.DeleteFunc(p.columns(), func(c column) bool { return !c.whole() || len(c.Placement.Loads) == 0 })
	if len(columns) == 0 {
		return
	}
	p.printf("<h2>The load on each node</h2>\n")
	if max(p.Today.Placement.Nodes, p.Baseline.Placement.Nodes) <= maxNodeRows {
		p.nodeRows(columns)
	} else {
		p.skylines(columns)
	}
}

// nodeRows draws a row for each node, and in it the requests under each column.
func (p *page) nodeRows(columns []column) {
	p.printf(`<p class="legend">The share that pods request of each node&rsquo;s <i class="cpu"></i>CPU <i class="memory"></i>memory`)
	if len(p.gpuRows()) > 0 {
		p.printf(` <i class="gpu"></i>GPUs`)
	}
	p.printf(` <i class="over"></i>more than the node has</p>` + "\n<table class=\"nodes\">\n")
	p.header("Node", columns)
	for _, pool := range p.pools() {
		p.printf("<tr class=\"pool\"><th colspan=\"%d\">Pool %s</th></tr>\n", len(columns)+1, p.quote(pool.Name))
		var names []string
		for _, c := range columns {
			for _, load := range c.Placement.Loads {
				if load.Pool == pool.Name {
					names = append(names, load.Name)
				}
			}
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			p.printf(`<tr><th scope="row">%s</th>`, markup.EscapeHTML(name))
			for _, c := range columns {
				p.nodeCell(c.Placement.Loads, name)
			}
			p.printf("</tr>\n")
		}
	}
	p.printf("</table>\n")
}

func (p *page) nodeCell(loads []report.NodeLoad, name string) {
	i := slices.IndexFunc(loads, func(load report.NodeLoad) bool { return load.Name == name })
	if i < 0 {
		p.printf(`<td class="absent">not in the cluster</td>`)
		return
	}
	load := loads[i]
	if !load.Used {
		p.printf(`<td class="free" title="%s">free</td>`, describe(load))
		return
	}
	bar := func(class string, share int) {
		if share > 100 {
			class = "over"
		}
		p.printf(`<div class="track"><div class="%s" style="width:%d%%"></div></div>`, class, min(share, 100))
	}
	p.printf(`<td title="%s">`, describe(load))
	bar("cpu", load.CPU)
	bar("memory", load.Memory)
	if load.GPU != nil {
		bar("gpu", *load.GPU)
	}
	p.printf("</td>")
}

// skylines draws the largest pools, and then all others as one.
func (p *page) skylines(columns []column) {
	p.printf(`<p class="legend">Each node is one thin bar, fullest first. Its height is the share that pods request of its fullest resource: CPU, memory or GPUs.<br>` +
		`<i class="cpu"></i>in use <i class="free"></i>free <i class="over"></i>more than the node has</p>` + "\n")
	const maxSkylines = 8
	pools, more := capped(p.pools(), maxSkylines)
	if p.skyline("All nodes", columns, func(string) bool { return true }); len(pools) < 2 {
		return
	}
	for _, pool := range pools {
		p.skyline("Pool "+p.quote(pool.Name), columns, func(name string) bool { return name == pool.Name })
	}
	if more > 0 {
		p.skyline(wording.Count(more, "more pool"), columns, func(name string) bool {
			return !slices.ContainsFunc(pools, func(pool report.Pool) bool { return pool.Name == name })
		})
	}
}

func (p *page) skyline(title string, columns []column, inPool func(string) bool) {
	loads, width := make([][]report.NodeLoad, len(columns)), 1
	for i, c := range columns {
		loads[i] = slices.DeleteFunc(slices.Clone(c.Placement.Loads), func(load report.NodeLoad) bool { return !inPool(load.Pool) })
		slices.SortStableFunc(loads[i], func(a, b report.NodeLoad) int { return cmp.Compare(height(b), height(a)) })
		width = max(width, len(loads[i]))
	}
	p.printf("<table class=\"skyline\">\n<caption>%s</caption>\n", title)
	for i, c := range columns {
		used := slices.DeleteFunc(slices.Clone(loads[i]), func(load report.NodeLoad) bool { return !load.Used })
		figure := outOf(exactly(len(used)), len(loads[i]))
		p.printf(`<tr><th scope="row">%s</th><td><svg viewBox="0 0 %d 100" preserveAspectRatio="none" role="img" aria-label="%s nodes in use">`,
			markup.EscapeHTML(c.name), width, figure)
		p.printf(`<path class="room" d="M0 0h%dv100H0z"/><path class="free" d="M%[1]d 0H%[2]dv100H%[1]dz"/>`, len(used), len(loads[i]))
		for x, load := range used {
			class, h := "cpu", min(height(load), 100)
			if height(load) > 100 {
				class = "over"
			}
			p.printf(`<path class="%s" d="M%d 100h1v-%dh-1z"><title>%s</title></path>`, class, x, h, describe(load))
		}
		p.printf("</svg></td><td>%s</td></tr>\n", figure)
	}
	p.printf("</table>\n")
}

// height is 0 only for a free node.
func height(load report.NodeLoad) int {
	switch {
	case !load.Used:
		return 0
	case load.GPU != nil:
		return max(1, load.CPU, load.Memory, *load.GPU)
	default:
		return max(1, load.CPU, load.Memory)
	}
}

func describe(load report.NodeLoad) string {
	text := fmt.Sprintf("%s: %s, CPU %d%%, memory %d%%", markup.EscapeHTML(load.Name), wording.Count(load.Pods, "pod"), load.CPU, load.Memory)
	if load.GPU != nil {
		text += fmt.Sprintf(", GPUs %d%%", *load.GPU)
	}
	return text
}
