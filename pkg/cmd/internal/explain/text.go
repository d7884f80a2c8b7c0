package explain

import (
	"cmp"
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
	maxGroups    = 3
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
	if t.Recorded != "" {
		t.paragraph("The pod itself records another reason. The cluster may have changed since, or its scheduler may differ from this one:")
		t.line("  %s", t.Recorded)
	}
	for _, note := range t.Notes {
		t.paragraph("%s", note)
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

// refused has the cause, then what helps, and the other nodes last.
func (t *text) refused() error {
	if t.Cause == "" {
		t.line("Pod %s is Pending, and %s finds no node for it:", t.Pod, t.scheduler())
		t.line("  %s", t.Message)
	} else {
		t.line("Pod %s is Pending: %s.", t.Pod, strings.TrimSuffix(t.Cause, "."))
	}
	if t.NominatedNode != "" {
		t.paragraph("The real scheduler is making room for it on %s, so it may only have to wait.", t.NominatedNode)
	}
	t.previous()
	if t.Cause == "" {
		return nil
	}
	if err := t.remedies(); err != nil {
		return err
	}
	t.paragraph("The scheduler, %s, says:", t.scheduler())
	t.line("  %s", t.Message)
	t.otherGroups(t.Groups[1:])
	return nil
}

// remedies puts a new node before the changes by which the pod gives something up.
func (t *text) remedies() (err error) {
	lead := "It would fit on "
	propose := func(format string, args ...any) {
		t.paragraph(lead+format, args...)
		lead = "Or it would fit on "
	}
	change := func(c report.Change, where string) {
		propose("%s if you %s.", c.Node, strings.Join(c.Steps, ", and "))
		if strings.Contains(string(c.Patch), ":null") {
			where += "; null removes a field"
		}
		t.line("Merge this into %s:", where)
		patch, patchErr := yaml.JSONToYAML(c.Patch)
		for line := range strings.Lines(string(patch)) {
			t.line("  %s", strings.TrimSuffix(line, "\n"))
		}
		err = cmp.Or(err, patchErr)
	}
	changes := func(conceding bool) {
		where := "the pod template of " + t.Workload
		if strings.Contains(t.Workload, "/Pod/") {
			where = "the pod's manifest, and create the pod again"
		}
		for _, c := range t.Changes {
			if c.Concedes == conceding {
				change(c, where)
			}
		}
	}
	if t.Rollout != nil {
		change(*t.Rollout, t.Workload)
	}
	if changes(false); t.NodeToAdd != nil {
		place := "pool " + t.NodeToAdd.Pool
		if t.NodeToAdd.Zone != "" {
			place += " and zone " + t.NodeToAdd.Zone
		}
		propose("one more node like %s, in %s.", t.NodeToAdd.Like, place)
	}
	if changes(true); t.Rollout == nil && t.NodeToAdd == nil && len(t.Changes) == 0 {
		t.paragraph("No change to the pod's tolerations, requests, selector or affinity was found that makes it fit, and no node to add.")
	}
	return err
}

func (t *text) otherGroups(groups []report.NodeGroup) {
	for i, group := range groups {
		if i == 0 {
			t.paragraph("The other nodes, nearest first:")
		}
		if i == maxGroups {
			t.line("  -o yaml lists %s.", wording.Count(len(groups)-i, "more group"))
			return
		}
		t.line("  %s: %s", wording.FirstFew(group.Nodes, maxNodeNames), strings.Join(group.Obstacles, "; "))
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
