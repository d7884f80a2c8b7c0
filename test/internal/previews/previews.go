// Package previews reads the JSON of preview as another program would, so that a change to its fields fails a test.
package previews

import (
	"fmt"
	"slices"
)

// Report is the whole output.
type Report struct {
	Today, Baseline Forecast
	Candidates      []Forecast
}

// Forecast is what one scheduler does. Only a candidate has a verdict.
type Forecast struct {
	File, Verdict, Error               string
	OnlyScoring, Estimated, Unfinished bool
	Placement                          struct {
		NodesUsed, UnplacedPods, DisplacedPods int
		MonthlyCost                            float64
		GPUNodes                               []struct{ GPUs, Free int }
		Loads                                  []struct {
			Name      string
			Pods, CPU int
		}
	}
	Ranges   struct{ NodesUsed struct{ Min, Max int } }
	Findings []Finding
	Coverage struct {
		Pods, RehearsedPods, StayingPods int
		OutOfTime                        bool
		NotCovered                       []struct{ Workload, Message string }
	}
}

// Finding is harm to one workload.
type Finding struct {
	Workload, Problem, Message string
	Pods                       int
	OnScaleUp, OnRollout       bool
}

// Summary is the verdict, then each finding and each workload that was not covered, in name order.
func (f Forecast) Summary() []string {
	var lines []string
	for _, finding := range f.Findings {
		line := fmt.Sprintf("%s %s", finding.Workload, finding.Problem)
		if finding.OnScaleUp {
			line += " on scale-up"
		}
		lines = append(lines, line)
	}
	for _, note := range f.Coverage.NotCovered {
		lines = append(lines, note.Workload+" not covered")
	}
	slices.Sort(lines)
	return append([]string{f.Verdict}, lines...)
}
