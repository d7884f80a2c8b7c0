// Package view shows the report of a rehearsal as text, Markdown or HTML.
package view

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// medium is what the wording has to know of a format.
type medium struct {
	// quote makes text from a file or a cluster inert. Our own words are inert in every format.
	quote func(string) string
	// groups bounds the entries of a list, and names the workloads in one entry.
	groups, names int
}

// view words a report for one medium.
type view struct {
	*report.Report
	medium
	today, baseline column
	candidates      []column
}

// column is today, the baseline or a candidate.
type column struct {
	report.Candidate
	// name is not quoted yet.
	name string
}

func newView(r *report.Report, m medium) *view {
	files := []string{cmp.Or(r.Baseline.File, "baseline")}
	for _, candidate := range r.Candidates {
		files = append(files, candidate.File)
	}
	names := shortNames(files)
	v := &view{
		Report: r, medium: m,
		today:    column{report.Candidate{Forecast: r.Today}, "Today"},
		baseline: column{report.Candidate{Forecast: r.Baseline}, names[0]},
	}
	for i, candidate := range r.Candidates {
		v.candidates = append(v.candidates, column{candidate, names[i+1]})
	}
	return v
}

// shortNames drops the folders, unless they are what tells two files apart.
func shortNames(files []string) []string {
	names := slices.Clone(files)
	for i, file := range files {
		base := filepath.Base(file)
		namesake := func(other string) bool { return other != file && filepath.Base(other) == base }
		if filepath.Ext(file) != "" && !strings.Contains(file, " ") && !slices.ContainsFunc(files, namesake) {
			names[i] = base
		}
	}
	return names
}

func (v *view) columns() []column { return append([]column{v.today}, v.rehearsed()...) }

func (v *view) rehearsed() []column { return append([]column{v.baseline}, v.candidates...) }

// subjects are what the report has to judge. That is the baseline only if it is alone.
func (v *view) subjects() []column {
	if len(v.candidates) == 0 {
		return []column{v.baseline}
	}
	return v.candidates
}

// finished is false if there is no forecast.
func (c column) finished() bool { return !c.Unfinished }

// whole is true of a forecast that says where each pod is.
func (c column) whole() bool { return !c.Unfinished && !c.Estimated }

// forecasts is false if the report has only verdicts.
func (v *view) forecasts() bool {
	return slices.ContainsFunc(v.rehearsed(), func(c column) bool { return c.finished() || c.Coverage.OutOfTime && c.Verdict == "" })
}

// spans returns the ranges over the runs, which after a single run are its figures.
func (c column) spans() report.Ranges {
	if c.Ranges != nil {
		return *c.Ranges
	}
	p := c.Placement
	return report.Ranges{
		NodesUsed: exactly(p.NodesUsed), MonthlyCost: exactly(int(math.Round(p.MonthlyCost))), GPUNodesFree: exactly(p.GPUNodesFree), UnplacedPods: exactly(p.UnplacedPods),
		DisplacedPods: exactly(p.DisplacedPods), OnOneNode: exactly(len(p.OnOneNode)), InOneZone: exactly(len(p.InOneZone)),
	}
}

func exactly(n int) report.Range { return report.Range{Min: n, Max: n} }
