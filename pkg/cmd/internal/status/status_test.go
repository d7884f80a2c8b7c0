package status

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
)

func TestTheSpecKeptInTheStatusIsRedacted(t *testing.T) {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Status.Rollout.CurrentSpec = &runtime.RawExtension{Raw: []byte(`{"kubeSchedulerConfig":{"extenders":[{"tlsConfig":{"keyData":"c2VjcmV0"}}]}}`)}
	for _, format := range []printer.Format{printer.FormatYAML, printer.FormatJSON} {
		var output strings.Builder
		if err := printConfig(&output, config, format); err != nil {
			t.Fatal(err)
		}
		if got := output.String(); strings.Contains(got, "c2VjcmV0") || !strings.Contains(got, "REDACTED") {
			t.Errorf("the key is not redacted in:\n%s", got)
		}
	}
}

func TestHistoryShowsChangesMessagesAndApprovals(t *testing.T) {
	now := time.Now()
	then := metav1.NewTime(now.Add(-time.Minute))
	status := &v1alpha1.KubeSchedulerOperatorConfigStatus{History: []v1alpha1.RevisionOutcome{
		{Revision: "b", Outcome: v1alpha1.OutcomeRejected, FinishedAt: then, Change: "preset: \x1b[2J", Message: "it exited"},
		{Revision: "a", Outcome: v1alpha1.OutcomeConfirmed, FinishedAt: then, Approved: true},
	}}
	var got strings.Builder
	if err := printer.Tables(&got, historyTable(status, now)); err != nil {
		t.Fatal(err)
	}
	want := `REVISION  OUTCOME               AGE  CHANGE
b         Rejected              60s  preset: \x1b[2J
                                     message: it exited
a         Confirmed (approved)  60s  -
`
	if got.String() != want {
		t.Errorf("got:\n%swant:\n%s", &got, want)
	}
}
