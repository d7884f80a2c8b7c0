package explain

import (
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const (
	maxGroups    = 10
	maxNodeNames = 3
)

// text is an explanation that is being written.
type text struct {
	*report.Explanation
	out strings.Builder
}

func printText(w io.Writer, explanation *report.Explanation) (err error) {
	t := &text{Explanation: explanation}
	switch t.Outcome {
	case report.NotRehearsed:
		t.line("Pod %s cannot be rehearsed: %s.", t.Pod, t.Message)
		t.previous()
	case report.FitsNow:
		t.line("Pod %s has no node yet, but would fit now: %s chooses %s.", t.Pod, t.scheduler(), t.Choice)
		if len(t.Victims) > 0 {
			t.line("It would first preempt %s.", wording.Series(t.Victims))
		}
		t.line("If it stays Pending, check that a scheduler for %s is running, and with this configuration.", t.Profile)
	case report.Refused:
		err = t.refused()
	case report.Placed:
		err = t.placed()
	}
	if err == nil {
		_, err = io.WriteString(w, t.out.String())
	}
	return err
}

func (t *text) line(format string, args ...any) { printer.Line(&t.out, format, args...) }

func (t *text) paragraph(format string, args ...any) {
	t.out.WriteString("\n")
	t.line(format, args...)
}

func (t *text) scheduler() string { return fmt.Sprintf("%s (%s)", t.Profile, t.Scheduler) }

func (t *text) refused() error {
	t.line("Pod %s is Pending, and %s finds no node for it:", t.Pod, t.scheduler())
	t.line("  %s", t.Message)
	if t.NominatedNode != "" {
		t.paragraph("The real scheduler is making room for it on %s, so it may only have to wait.", t.NominatedNode)
	}
	t.groups()
	t.previous()
	if len(t.Changes) == 0 && len(t.Groups) > 0 {
		t.paragraph("No change to the pod's tolerations, requests, selector or affinity was found that makes it fit.")
	}
	for i, change := range t.Changes {
		lead := "It would fit on %s if you %s:"
		if i > 0 {
			lead = "Or it would fit on %s if you %s:"
		}
		t.paragraph(lead, change.Node, strings.Join(change.Steps, ", and "))
		patch, err := yaml.JSONToYAML(change.Patch)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(patch)) {
			t.line("  %s", strings.TrimSuffix(line, "\n"))
		}
	}
	if len(t.Changes) > 0 {
		t.paragraph("The scheduler has placed a copy of the pod that was changed like this.")
		t.line("%s", t.whereToPaste())
	}
	return nil
}

func (t *text) whereToPaste() string {
	advice := "Merge it into the pod template of " + t.Workload
	if strings.Contains(t.Workload, "/Pod/") {
		advice = "Merge it into the pod's manifest, and create the pod again"
	}
	for _, change := range t.Changes {
		if strings.Contains(string(change.Patch), ":null") {
			return advice + "; null removes a field."
		}
	}
	return advice + "."
}

func (t *text) groups() {
	for i, group := range t.Groups {
		if i == maxGroups {
			t.paragraph("There are %d more groups of nodes, which -o yaml lists.", len(t.Groups)-i)
			return
		}
		t.paragraph("%d %s (%s):", len(group.Nodes), wording.Plural(len(group.Nodes), "node"), wording.FirstFew(group.Nodes, maxNodeNames))
		t.obstacles(group)
	}
}

func (t *text) obstacles(group report.NodeGroup) {
	for _, obstacle := range group.Obstacles {
		t.line("  - %s", obstacle)
	}
}

func (t *text) previous() {
	if t.Previous == nil {
		return
	}
	config := ""
	if t.Previous.Config != v1alpha1.PrimaryName {
		config = " " + t.Previous.Config
	}
	t.paragraph("The previous revision, %s, would place it on %s. To return to that revision, run:", t.Previous.Revision, t.Previous.Node)
	t.line("  kube-scheduler-operator rollback%s --to %s", config, t.Previous.Revision)
}
