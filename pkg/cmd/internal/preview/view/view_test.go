package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

type format func(io.Writer, *report.Report) error

var formats = map[string]format{"text": Text, "markdown": Markdown, "html": HTML}

func render(t *testing.T, write format, r *report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func forecast(file string, used, nodes int) report.Forecast {
	p := report.Placement{
		Nodes: nodes, NodesUsed: used, Pools: []report.Pool{{Name: "general", Nodes: nodes, NodesUsed: used}},
		Resources: []report.Usage{{Name: corev1.ResourceCPU, Requested: 7000, Allocatable: int64(used) * 1000}},
	}
	for i := range nodes {
		p.Loads = append(p.Loads, report.NodeLoad{Name: fmt.Sprint("node-", i), Pool: "general", Used: i < used, CPU: 40})
	}
	return report.Forecast{File: file, Placement: p, Coverage: report.Coverage{Pods: 90, RehearsedPods: 90, Workloads: 9, RehearsedWorkloads: 9}}
}

func sample(nodes int) *report.Report {
	return &report.Report{
		Scenario: report.Restart, Runs: 1, Today: forecast("", 29, nodes), Baseline: forecast("default", 28, nodes),
		Candidates: []report.Candidate{{Forecast: forecast("edits/pack.yaml", 14, nodes), Verdict: report.Safe}},
	}
}

func findings(n int, message func(int) string) (all []report.Finding) {
	for i := range n {
		all = append(all, report.Finding{Workload: fmt.Sprint("shop/Deployment/w", i), Problem: report.Unschedulable, Pods: 2, Message: message(i)})
	}
	return all
}

func TestText(t *testing.T) {
	for name, test := range map[string]struct {
		change       func(*report.Report, *report.Candidate)
		want, absent []string
	}{
		"rows that say nothing are left out": {
			change: func(*report.Report, *report.Candidate) {},
			want: []string{"Nodes used 29 of 32 28 of 32 14 of 32", "CPU requested on used nodes 24% 25% 50%", "90 of 90 pods in 9 of 9 workloads", "--runs",
				"pack.yaml is safe, and would use 14 nodes where the baseline uses 28."},
			absent: []string{"GPU", "general", "one zone", "edits/"},
		},
		"several runs give ranges": {
			change: func(r *report.Report, c *report.Candidate) {
				r.Runs, c.Ranges = 5, &report.Ranges{NodesUsed: report.Range{Min: 13, Max: 16}}
			},
			want: []string{"13-16 of 32", "13 to 16 nodes", "of 5 runs"}, absent: []string{"--runs"},
		},
		"replicas that share a node in some runs are mentioned": {
			change: func(_ *report.Report, c *report.Candidate) {
				c.Ranges = &report.Ranges{OnOneNode: report.Range{Max: 2}}
			},
			want: []string{"but up to 2 workloads could have all replicas on one node."},
		},
		"the workloads that would share a node are named": {
			change: func(_ *report.Report, c *report.Candidate) {
				c.Placement.OnOneNode, c.Placement.InOneZone = []string{"shop/Deployment/cart"}, []string{"shop/Deployment/cart", "shop/Deployment/web"}
			},
			want: []string{"lose redundancy - - 2", "2 workloads would have all replicas on one node or in one zone (shop/Deployment/cart and shop/Deployment/web)."},
		},
		"a workload that shares a node with the baseline too is not blamed on the edit": {
			change: func(r *report.Report, c *report.Candidate) {
				r.Baseline.Placement.OnOneNode, c.Placement.OnOneNode = []string{"shop/Deployment/cart"}, []string{"shop/Deployment/cart", "shop/Deployment/web"}
			},
			want: []string{"1 workload would have all replicas on one node or in one zone (shop/Deployment/web)."},
		},
		"fewer nodes for fewer pods is no plain gain": {
			change: func(_ *report.Report, c *report.Candidate) { c.Placement.UnplacedPods = 7 },
			want:   []string{"it leaves 7 pods unplaced, and the baseline 0."},
		},
		"files of one name keep their folders": {
			change: func(r *report.Report, _ *report.Candidate) { r.Baseline.File = "old/pack.yaml" },
			want:   []string{"old/pack.yaml edits/pack.yaml"},
		},
		"workloads with one message are merged": {
			change: func(_ *report.Report, c *report.Candidate) {
				c.Verdict, c.Findings = report.Harmful, findings(10, func(int) string { return "no room" })
			},
			want: []string{"w2 (2 pods) and 7 more workloads no room pack.yaml is harmful: 20 pods of 10 workloads would stay Pending."},
		},
		"a long list says how much is left out": {
			change: func(_ *report.Report, c *report.Candidate) {
				c.Verdict, c.Findings = report.Harmful, findings(10, func(i int) string { return fmt.Sprint("cause ", i) })
			},
			want: []string{"cause 0", "And 4 more workloads."}, absent: []string{"cause 6"},
		},
		"a what-if that strands pods is not called safe": {
			change: func(r *report.Report, c *report.Candidate) {
				r.WhatIf, c.Verdict = &report.WhatIf{RemovedNodes: 4}, report.DoesNotFit
				c.WhatIf = &report.Fit{DisplacedPods: 3, Displaced: []report.Note{{Workload: "data/StatefulSet/db", Pods: 3, Message: "Insufficient cpu"}}}
			},
			want: []string{"4 nodes removed", "data/StatefulSet/db (3 pods) Insufficient cpu", "3 pods would have no node."}, absent: []string{"is safe"},
		},
		"a what-if without candidates judges the baseline": {
			change: func(r *report.Report, _ *report.Candidate) {
				r.WhatIf, r.Candidates = &report.WhatIf{AddedPods: 1}, nil
			},
			want: []string{"1 pod added", "all running and added pods fit."},
		},
		"what is not covered is named with its reason": {
			change: func(_ *report.Report, c *report.Candidate) {
				c.Verdict, c.Coverage.NotCovered = report.Inconclusive, []report.Note{{Workload: "data/StatefulSet/db", Pods: 1, Message: "its claim is unbound"}}
			},
			want: []string{"Not covered with pack.yaml: data/StatefulSet/db (1 pod) its claim is unbound"},
		},
		"a scheduler without pods points to ways of giving it some": {
			change: func(_ *report.Report, c *report.Candidate) {
				c.Verdict, c.Coverage = report.Inconclusive, report.Coverage{}
			},
			want: []string{"--add FILE", "--opt-in", "could not be judged"},
		},
		"lost room to grow is named": {
			change: func(r *report.Report, c *report.Candidate) {
				r.Baseline.Placement.CannotGrow, c.Placement.CannotGrow = []string{"ml/Deployment/llm"}, []string{"ml/Deployment/llm", "shop/Deployment/web"}
			},
			want: []string{"No room for one more pod: shop/Deployment/web"}, absent: []string{"llm"},
		},
		"an estimate says that it is one": {
			change: func(_ *report.Report, c *report.Candidate) { c.Estimated = true },
			want:   []string{"estimated from a sample"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := sample(32)
			test.change(r, &r.Candidates[0])
			for i, c := range r.Candidates {
				r.Candidates[i].LostRedundancy = r.LostRedundancy(c.Forecast)
			}
			out := render(t, Text, r)
			words := strings.Join(strings.Fields(out), " ")
			for _, want := range test.want {
				if !strings.Contains(words, want) {
					t.Errorf("lacks %q:\n%s", want, out)
				}
			}
			for _, absent := range test.absent {
				if strings.Contains(words, absent) {
					t.Errorf("has %q:\n%s", absent, out)
				}
			}
		})
	}
}

func TestAnUnfinishedRunIsNoForecast(t *testing.T) {
	for name, write := range formats {
		for want, cut := range map[string]func(*report.Candidate){
			"it crashed":   func(c *report.Candidate) { c.Error = "it crashed" },
			"time ran out": func(c *report.Candidate) { c.Coverage.OutOfTime = true },
		} {
			r := sample(100)
			r.Candidates[0].Verdict, r.Candidates[0].Unfinished = report.Inconclusive, true
			cut(&r.Candidates[0])
			if out := render(t, write, r); strings.Contains(out, "14 of") || strings.Contains(out, "14 nodes") || !strings.Contains(out, want) {
				t.Errorf("%s should say %q, and not that 14 nodes are used:\n%s", name, want, out)
			}
		}
	}
}

func TestHTMLDrawsEveryUsedNodeInEveryColumn(t *testing.T) {
	for _, nodes := range []int{32, 1500} {
		out := render(t, HTML, sample(nodes))
		if got := strings.Count(out, "node-13: 0 pods, CPU 40%"); got != 3 {
			t.Errorf("of %d nodes, node-13 is drawn %d times, want 3", nodes, got)
		}
		if found := regexp.MustCompile(`<script|<link|src=|href=|url\(|@import`).FindString(out); found != "" {
			t.Errorf("the page is not self-contained: it has %s", found)
		}
	}
}

const hostile = "`EVIL`` \x1b[2J\u202e\n# EVIL \\| <EVIL a=\"'> [EVIL](https://example.com) @EVIL `"

func hostileReport(nodes int) *report.Report {
	r := sample(nodes)
	c := &r.Candidates[0]
	c.File, c.Verdict, r.Baseline.File = hostile, report.Harmful, hostile
	c.Findings = []report.Finding{{Workload: hostile, Problem: report.Misplaced, Pods: 1, Message: hostile}}
	c.Coverage.NotCovered = []report.Note{{Workload: hostile, Pods: 1, Message: hostile}}
	c.Placement.OnOneNode, c.Placement.DisplacedPods = []string{hostile}, 1
	c.Placement.Unplaced = []report.Note{{Workload: hostile + "2", Pods: 1, Message: hostile}}
	for _, p := range []*report.Placement{&r.Today.Placement, &c.Placement} {
		p.Pools = append(p.Pools, report.Pool{Name: hostile, Nodes: 1})
		p.Resources = append(p.Resources, report.Usage{Name: hostile, Requested: 1, Allocatable: 1})
		p.Loads = append(p.Loads, report.NodeLoad{Name: hostile, Pool: hostile, Used: true})
	}
	r.Candidates = append(r.Candidates, report.Candidate{Verdict: report.Inconclusive, Error: hostile})
	return r
}

func TestNoFormatPassesOnControlCharacters(t *testing.T) {
	for name, write := range formats {
		out := render(t, write, hostileReport(32))
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) || strings.Contains(out, "\n# EVIL") {
			t.Errorf("%s has a control character or a forged line:\n%q", name, out)
		}
		if !strings.Contains(out, `\x1b[2J\u202e\n#`) {
			t.Errorf("%s does not show the escaped text:\n%s", name, out)
		}
	}
}

func TestHTMLKeepsNamesOutOfItsMarkup(t *testing.T) {
	for _, nodes := range []int{32, 100} {
		out := render(t, HTML, hostileReport(nodes))
		if strings.Contains(out, "<EVIL") || strings.Contains(out, `a="'`) || !strings.Contains(out, "&lt;EVIL a=&#34;&#39;&gt;") {
			t.Errorf("with %d nodes, a name is not escaped:\n%s", nodes, out)
		}
	}
}

func TestMarkdownKeepsNamesInCodeSpansAndCells(t *testing.T) {
	spans := regexp.MustCompile("``` .*? ```")
	for line := range strings.Lines(render(t, Markdown, hostileReport(32))) {
		if strings.Contains(spans.ReplaceAllString(line, ""), "EVIL") {
			t.Errorf("a name is outside a code span: %s", line)
		}
		if strings.HasPrefix(line, "|") && strings.Count(line, "|") != 6 {
			t.Errorf("a row does not have five cells: %s", line)
		}
	}
}
