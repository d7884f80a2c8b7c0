//go:build bench

package preview_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/figures"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/fleet"
)

func TestFiguresOfDrills(t *testing.T) {
	for name, row := range map[string]struct {
		cluster fleet.Options
		args    []string
	}{
		"everything": {fleet.Options{Seed: 1, Cells: 1}, nil},
		"zones":      {tenth, []string{"outage", "--each", "topology.kubernetes.io/zone"}},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot, start := fleet.File(t, row.cluster), time.Now()
			report := drill(t, snapshot, row.args...)
			figures.Report(t.Name(), "%d drills in %.1f s", len(report.Drills), time.Since(start).Seconds())
			if last := report.Drills[len(report.Drills)-1]; last.Verdict == "Inconclusive" {
				t.Errorf("%s could not be judged: %s", last.Target, last.Reason)
			}
		})
	}
}

func TestFiguresOfARecommendation(t *testing.T) {
	snapshot, file := fleet.File(t, fleet.Options{Seed: 1, Cells: 1}), filepath.Join(t.TempDir(), "result.yaml")
	prices, start := "--prices="+write(t, "prices.csv", fleet.Prices()), time.Now()
	got := recommend(t, snapshot, prices, "--write", file)
	figures.Report("recommend", "%d configs in %.0f s: %.0f a month today, %.0f with drains alone, and %.0f with the result, without %d nodes",
		len(got.Candidates), time.Since(start).Seconds(), got.Today.MonthlyCost, got.Baseline.MonthlyCost, got.Recommended.MonthlyCost, len(got.Recommended.RemovableNodes))
	if !got.Changed {
		t.Fatalf("no config is recommended: %v", got.Notes)
	}
	without := "kubernetes.io/hostname in (" + strings.Join(got.Recommended.RemovableNodes, ",") + ")"
	if report, code := preview(t, snapshot, file, "--without-nodes", without, "--fail-on=redundancy"); code != 0 {
		t.Errorf("a preview without the removable nodes exits %d: %+v", code, report.Candidates[0].Summary())
	}
	report, _ := preview(t, snapshot, file, packing, prices, "--runs=3")
	figures.Report("in use after a restart", "%.0f with the default, %.0f with the result, and %.0f with bin packing",
		report.Baseline.Placement.MonthlyCost, report.Candidates[0].Placement.MonthlyCost, report.Candidates[1].Placement.MonthlyCost)
}
