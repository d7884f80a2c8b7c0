package inpod

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

func encodedHarm(t *testing.T, notCovered string, findings ...report.Finding) string {
	t.Helper()
	candidate := report.Candidate{Verdict: report.Harmful, Findings: findings, Error: notCovered}
	candidate.Coverage.NotCovered = []report.Note{{Workload: notCovered}}
	message, err := encodeSummary(*summaryOf(&report.Report{Candidates: []report.Candidate{candidate}}))
	if err != nil || len(message) > maxSummary {
		t.Fatalf("the message has %d bytes: %v", len(message), err)
	}
	return string(message)
}

func TestHarmOutlastsAKubeletThatCutsTheMessage(t *testing.T) {
	var findings []report.Finding
	for i := range maxFindings {
		findings = append(findings, report.Finding{Workload: fmt.Sprint("shop/Deployment/w", i), Message: strings.Repeat("x", maxWords)})
	}
	message := encodedHarm(t, "", findings...)
	for containers := 3; containers <= 12; containers++ {
		got, err := decodeSummary(message[:min(len(message), 12<<10/containers)])
		if err != nil || got.Verdict != v1alpha1.RehearsalHarmful || got.HarmedWorkloads != maxFindings || len(got.Findings) == 0 {
			t.Errorf("with %d containers: %+v, %v", containers, got, err)
		}
	}
}

func TestOneUsersNamesDoNotHideAnothersFinding(t *testing.T) {
	for _, character := range []string{"<", `"`, "\x01", "\u2028"} {
		long := strings.Repeat(character, 1000)
		got, err := decodeSummary(encodedHarm(t, long,
			report.Finding{Workload: "a/" + long, Owner: long, Message: long}, report.Finding{Workload: "shop/Deployment/web"}))
		if err != nil || !slices.ContainsFunc(got.Findings, func(f v1alpha1.RehearsalFinding) bool { return f.Workload == "shop/Deployment/web" }) {
			t.Errorf("beside names of %q: %.200v, %v", character, got, err)
		}
	}
}

func TestOnlyTheRedundancyThatTheEditLosesIsNamed(t *testing.T) {
	result := &report.Report{Candidates: []report.Candidate{{Verdict: report.Safe}}}
	result.Candidates[0].Placement = report.Placement{OnOneNode: []string{"worse", "same"}, InOneZone: []string{"worse", "same", "better", "a", "b", "c", "zonal"}}
	result.Baseline.Placement = report.Placement{OnOneNode: []string{"same", "better"}, InOneZone: []string{"same", "better", "worse", "zonal"}}
	equal(t, "named", []string{"worse", "a", "b"}, summaryOf(result).Crowded)
	equal(t, "counted", 4, summaryOf(result).CrowdedWorkloads)
	result.Baseline.Unfinished = true
	equal(t, "counted without a baseline", 0, summaryOf(result).CrowdedWorkloads)
}
