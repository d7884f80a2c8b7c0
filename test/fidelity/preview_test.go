package fidelity_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestPreviewAgreesWithARealControlPlane(t *testing.T) {
	comparison{
		generate: generateEdit, arguments: previewArguments, read: readPreview, happen: (*world).findHarm,
		chosenSeeds: []uint64{1, 2, 8, 35},
		mostPercent: map[outcome]int{missedHarm: 0, falseAlarm: 1, inconclusive: 2, tie: 5},
	}.run(t, startPlane(t, sandbox.Options{}))
}

func previewArguments(t *testing.T, s scenario, dir string) []string {
	arguments := []string{"preview", write(t, dir, "edit.yaml", string(schedulerFile(profile("default-scheduler", s.Edit.Profile), "")))}
	if s.Edit.Rule != "" {
		arguments = append(arguments, write(t, dir, "rule.yaml", rule(editedLabel, "", s.Edit.Rule)))
	}
	return append(arguments, "--no-forecast")
}

func readPreview(output []byte) (answer, error) {
	var report previews.Report
	if err := json.Unmarshal(output, &report); err != nil || len(report.Candidates) != 1 {
		return answer{}, errors.Join(errors.New("there is not one candidate"), err)
	}
	c := report.Candidates[0]
	said := answer{verdict: c.Verdict, harmless: c.Verdict == "Safe", harmful: c.Verdict == "Harmful", doubts: c.Error}
	for _, f := range c.Findings {
		said.harms = append(said.harms, harm{shortName(f.Workload), f.Problem, f.Message})
	}
	for _, note := range c.Coverage.NotCovered {
		said.doubts += fmt.Sprint(note)
	}
	return said, nil
}
