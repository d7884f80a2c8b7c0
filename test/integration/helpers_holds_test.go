package integration_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	approvedRevision = "kubescheduler.operator.openshift.io/approved-revision"
	heldReason       = "RehearsalInconclusive"
	harmfulReason    = "RehearsalFailed"
)

// avoiding is a spec that keeps pods off the nodes with a label. While no node has it, that is safe for every pod, covered or not.
// fields are further fields of the spec, each followed by a comma.
func avoiding(label, fields string) string {
	return "{" + fields + strings.Replace(keepOffSpare[1:], "key: spare", "key: "+label, 1)
}

// addUncoveredWorkload adds a workload of the default scheduler that no rehearsal covers.
func (c *cluster) addUncoveredWorkload() {
	c.t.Helper()
	err := sandbox.AddUncoveredWorkload(c.t.Context(), c.Kube, metav1.NamespaceDefault, podFor(defaultScheduler).Spec, "worker-1")
	if errors.Is(err, sandbox.ErrNoClaims) {
		c.t.Skipf("SKIPPED on Kubernetes %s: %v", c.Version, err)
	}
	c.must(err)
}

// awaitStopped waits until a config's latest edit is stopped for one of the reasons, and fails at once if it is promoted.
func (c *cluster) awaitStopped(name string, reasons ...string) *config {
	c.t.Helper()
	stopped := c.awaitStatus(name, "the edit of "+name+" to be stopped", func(seen *config) error {
		c.t.Helper()
		status, degraded := &seen.Status, conditionOf(seen, "Degraded")
		if promotion := status.Rollout.Promotion; status.CurrentRevision == status.RequestedRevision || promotion != nil && promotion.Revision == status.RequestedRevision {
			c.t.Fatalf("revision %q of %s went ahead, with the rehearsal %+v", status.RequestedRevision, name, status.Rehearsal)
		}
		if degraded.Status != "True" || !slices.Contains(reasons, degraded.Reason) {
			return fmt.Errorf("want Degraded for one of %v", reasons)
		}
		return nil
	})
	c.t.Log(conditionOf(stopped, "Degraded").Message)
	return stopped
}

// wantStopped gives the primary a spec, and checks that it is stopped while the same pods go on serving.
func (c *cluster) wantStopped(spec string, reasons ...string) *config {
	c.t.Helper()
	pods := c.restartCounts(primary)
	c.must(c.replaceSpec(primary, spec))
	stopped := c.awaitStopped(primary, reasons...)
	c.wantPrimaryUndisturbed(pods)
	return stopped
}

// wantHeld waits until the primary's latest edit is held, and checks that the message has the causes and the way on.
func (c *cluster) wantHeld(causes ...string) *config {
	c.t.Helper()
	seen := c.awaitStopped(primary, heldReason)
	c.wantMessage(seen, "Degraded", append(causes, "Revision "+seen.Status.CurrentRevision+" keeps serving", "approve")...)
	return seen
}

// approve approves the primary's latest edit, and returns its revision once that is confirmed.
func (c *cluster) approve() string {
	c.t.Helper()
	revision := c.AwaitConfig(primary).Status.RequestedRevision
	c.commandSays("approve", 0, revision+" of config cluster is approved")
	c.commandSays("status --wait", 0, "Revision "+revision+" is in effect")
	if entry := c.awaitConfirmed().Status.History[0]; entry.Revision != revision || !entry.Approved {
		c.t.Errorf("the history starts with %+v, want %s approved", entry, revision)
	}
	return revision
}
