package advice

import (
	"fmt"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// Stranding blames the current revision for the pending pods of some of history.Stranded, and says how to undo it.
// It returns "" for none.
func Stranding(config *v1alpha1.KubeSchedulerOperatorConfig, stranded []v1alpha1.StrandedWorkload) string {
	if len(stranded) == 0 {
		return ""
	}
	var workloads []string
	for _, entry := range stranded {
		workloads = append(workloads, entry.Workload)
	}
	previous, undo := "the default preset", editCommand(config)
	// A plain rollback would undo only the latest edit, which need not be the one that strands pods.
	if id := config.Status.Rollout.StrandingWatch.Previous; id != "" {
		previous, undo = "revision "+id, Command(config, "rollback", "--to", id)
	}
	return fmt.Sprintf("Revision %s leaves pods of %s pending, which %s would place: undo the edit with %s, or change those pods.",
		config.Status.CurrentRevision, listed(workloads, 0), previous, undo)
}

func strandingNow(config *v1alpha1.KubeSchedulerOperatorConfig) string {
	return Stranding(config, history.Stranded(config))
}
