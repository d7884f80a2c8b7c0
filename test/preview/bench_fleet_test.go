//go:build bench

package preview_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/figures"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/fleet"
)

const packing = "../../examples/bin-packing.yaml"

var (
	largest = fleet.Options{Seed: 1, Cells: 42, Dense: true}
	tenth   = fleet.Options{Seed: 1, Cells: 4, Dense: true}

	limit = flag.Duration("limit", 10*time.Minute, "the most time for one verdict on the fleet")
)

func TestFiguresOfVerdicts(t *testing.T) {
	small, large := fleet.File(t, tenth), sync.OnceValue(func() string { return fleet.File(t, largest) })
	for _, row := range []struct{ name, edit, verdict string }{
		{"scoring", packing, "Safe"},
		{"harmless-affinity", "testdata/edits/linux-only.yaml", "Safe"},
		{"one-node-affinity", pluginEdit(t, addedAffinity("{key: kubernetes.io/hostname, operator: NotIn, values: [general-m-a00]}")), "Harmful"},
		{"wide-spread", pluginEdit(t, defaultSpread("topology.kubernetes.io/zone", 100)), "Safe"},
		// The larger workloads could exceed this skew, so each of them is asked.
		{"narrow-spread", pluginEdit(t, defaultSpread("topology.kubernetes.io/zone", 6)), "Safe"},
		// No argument covers another program, so each workload is asked, and the baseline needs a process of its own.
		{"feature-gate", edit(t, "{featureGates: {SchedulerAsyncPreemption: false}}"), "Safe"},
	} {
		t.Run(row.name, func(t *testing.T) {
			on := func(t *testing.T, snapshot string) (m measurement) {
				m = measure(t, snapshot, row.edit, "--no-forecast", fmt.Sprint("--timeout=", *limit))
				got := m.report.Candidates[0]
				figures.Report(t.Name(), "%s on %d of %d pods in %s", got.Verdict, got.Coverage.RehearsedPods, got.Coverage.Pods, m)
				if got.Verdict != row.verdict && (got.Verdict != "Inconclusive" || !got.Coverage.OutOfTime) {
					t.Fatalf("the verdict is not %s: %s %v", row.verdict, got.Error, got.Summary())
				}
				return m
			}
			var part, whole measurement
			t.Run("tenth", func(t *testing.T) { part = on(t, small) })
			t.Run("largest", func(t *testing.T) { whole = on(t, large()) })
			if part.took > 0 && whole.took > 0 && whole.took < *limit {
				figures.Report(t.Name(), "%.1f times the time and %.1f times the memory of a tenth", whole.took.Seconds()/part.took.Seconds(), whole.totalMiB()/part.totalMiB())
			}
		})
	}
}

func TestFiguresOfAnEstimatedForecast(t *testing.T) {
	snapshot := fleet.File(t, tenth)
	whole := measure(t, snapshot, packing)
	estimate := measure(t, snapshot, packing, fmt.Sprint("--timeout=", whole.took/3))
	exact, rough := whole.report.Candidates[0], estimate.report.Candidates[0]
	if exact.Estimated || exact.Unfinished || !rough.Estimated || rough.Unfinished {
		t.Fatalf("in %s the forecast is estimated: %t, unfinished: %t; in %s: %t, %t", whole, exact.Estimated, exact.Unfinished, estimate, rough.Estimated, rough.Unfinished)
	}
	figures.Report("whole forecast", "%d nodes used, and %d under the baseline, in %s", exact.Placement.NodesUsed, whole.report.Baseline.Placement.NodesUsed, whole)
	figures.Report("estimated forecast", "%d nodes used (%+.1f%%), and %d under the baseline, in %s", rough.Placement.NodesUsed,
		100*float64(rough.Placement.NodesUsed-exact.Placement.NodesUsed)/float64(exact.Placement.NodesUsed), estimate.report.Baseline.Placement.NodesUsed, estimate)
}

func TestFiguresOfOneCell(t *testing.T) {
	snapshot := fleet.File(t, fleet.Options{Seed: 1})
	var m measurement
	var times []time.Duration
	for range 3 {
		if m = measure(t, snapshot, packing); m.report.Candidates[0].Estimated || m.report.Candidates[0].Unfinished {
			t.Fatal("the forecast is not whole")
		}
		times = append(times, m.took)
	}
	figures.Report("one cell, verdict and forecast", "%s; the last in %s", figures.Spread(times), m)
}
