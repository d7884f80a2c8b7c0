package inpod

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// maxSummary is the most that a kubelet keeps of a termination message.
	maxSummary = 4096
	// maxFindings fit in a condition's message, and maxWords bounds each text.
	maxFindings = 8
	maxWords    = 300
	maxCrowded  = 3
)

// leaveSummary gives the operator all that it stores, so that it never holds a whole report.
func leaveSummary(result *report.Report) error {
	message, err := encodeSummary(*summaryOf(result))
	if err != nil {
		return err
	}
	return os.WriteFile(corev1.TerminationMessagePathDefault, message, 0o600)
}

// encodeSummary has the verdict on the first line, and then a line for each finding that fits. A kubelet shares 12 KiB
// among a pod's containers, so it cuts the end off if admission has added a sidecar.
func encodeSummary(summary v1alpha1.Rehearsal) ([]byte, error) {
	var message bytes.Buffer
	encoder, findings := json.NewEncoder(&message), summary.Findings
	encoder.SetEscapeHTML(false)
	summary.Findings = nil
	if err := encoder.Encode(summary); err != nil {
		return nil, err
	}
	for _, found := range findings {
		before := message.Len()
		if err := encoder.Encode(found); err != nil {
			return nil, err
		}
		if message.Len() > maxSummary {
			message.Truncate(before)
		}
	}
	return message.Bytes(), nil
}

func decodeSummary(message string) (*v1alpha1.Rehearsal, error) {
	decoder, summary := json.NewDecoder(strings.NewReader(message)), &v1alpha1.Rehearsal{}
	if err := decoder.Decode(summary); err != nil {
		return nil, fmt.Errorf("its result cannot be read: %w", err)
	}
	for {
		var found v1alpha1.RehearsalFinding
		if decoder.Decode(&found) != nil {
			return summary, nil //nolint:nilerr // The message ends here, or was cut.
		}
		summary.Findings = append(summary.Findings, found)
	}
}

func summaryOf(result *report.Report) *v1alpha1.Rehearsal {
	candidate, harmed := result.Candidates[0], sets.New[string]()
	coverage := candidate.Coverage
	summary := &v1alpha1.Rehearsal{
		Verdict: v1alpha1.RehearsalVerdict(candidate.Verdict), Error: short(candidate.Error), OutOfTime: coverage.OutOfTime,
		Pods: int32(coverage.Pods), RehearsedPods: int32(coverage.RehearsedPods),
		Workloads: int32(coverage.Workloads), RehearsedWorkloads: int32(coverage.RehearsedWorkloads),
		NodesUsedToday: int32(result.Today.Placement.NodesUsed),
	}
	if !candidate.Unfinished {
		summary.NodesUsed, summary.Estimated = int32(candidate.Placement.NodesUsed), candidate.Estimated
	}
	if !candidate.Unfinished && !result.Baseline.Unfinished && !result.Baseline.Estimated {
		for _, workload := range candidate.Placement.LostRedundancy(result.Baseline.Placement) {
			if summary.CrowdedWorkloads++; len(summary.Crowded) < maxCrowded {
				summary.Crowded = append(summary.Crowded, short(workload))
			}
		}
	}
	if len(coverage.NotCovered) > 0 {
		summary.NotCovered = short(coverage.NotCovered[0].Workload + ": " + coverage.NotCovered[0].Message)
	}
	for _, found := range broadFirst(candidate.Findings) {
		if found.OnRollout {
			found.Message = "its rollout would stall: " + found.Message
		}
		if harmed.Insert(found.Workload); len(summary.Findings) < maxFindings {
			summary.Findings = append(summary.Findings, v1alpha1.RehearsalFinding{
				Workload: short(found.Workload), Problem: string(found.Problem), Pods: int32(found.Pods),
				OnScaleUp: found.OnScaleUp, Owner: found.Owner, Message: short(found.Message),
			})
		}
	}
	if summary.HarmedWorkloads = int32(harmed.Len()); harmed.Len() == 0 {
		summary.NotCoveredWorkloads = workloadsOf(coverage.NotCovered)
	}
	return summary
}

// workloadsOf names all the workloads or, where they would take over a quarter of the message, none.
func workloadsOf(notes []report.Note) []string {
	workloads := sets.New[string]()
	for _, note := range notes {
		workloads.Insert(short(note.Workload))
	}
	if list := sets.List(workloads); len(list) > 0 && len(strings.Join(list, `","`)) <= maxSummary/4 {
		return list
	}
	return nil
}

// broadFirst puts the worst finding of each kind of workload in each namespace before the rest, so that twenty
// Deployments that are harmed alike do not hide a database.
func broadFirst(findings []report.Finding) []report.Finding {
	var first, rest []report.Finding
	seen := sets.New[string]()
	for _, found := range findings {
		if sort := path.Dir(found.Workload); seen.Has(sort) {
			rest = append(rest, found)
		} else {
			seen.Insert(sort)
			first = append(first, found)
		}
	}
	return append(first, rest...)
}

// short keeps one finding within a termination message, whatever a user has called things. In JSON a control
// character would take six bytes.
func short(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > maxWords {
		return strings.ToValidUTF8(text[:maxWords], "") + "..."
	}
	return text
}

// Summary returns the result of a job of two schedulers with Options.ForOperator, or why there will be none.
// While the job runs it returns neither.
func Summary(pod *corev1.Pod) (*v1alpha1.Rehearsal, error) {
	server := statusOf(pod, Container).State
	if exit := server.Terminated; exit != nil && exit.ExitCode == 0 {
		return decodeSummary(exit.Message)
	}
	return nil, trouble(pod, []string{"the baseline", "the edit"})
}

// Running says whether a job's log may tell of its progress.
func Running(pod *corev1.Pod) bool { return statusOf(pod, Container).State.Running != nil }
