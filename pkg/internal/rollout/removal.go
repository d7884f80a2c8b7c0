package rollout

import (
	"slices"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// RemovalAsked says whether a config is being deleted, or asks for its scheduler's removal.
func RemovalAsked(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return config.DeletionTimestamp != nil || config.Spec.ManagementState == operatorv1alpha1.Removed
}

// removalConfirmed says whether an administrator has agreed that a primary may go while it leads.
func removalConfirmed(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return config.Annotations[v1alpha1.ConfirmRemovalAnnotation] == "true"
}

func (m *machine) removalHeld() bool {
	return m.status.Rollout.YieldHeld || (RemovalAsked(m.Config) && needsConfirmation(m.Config, m.status, m.lease))
}

func (m *machine) yieldAsked() bool {
	return m.primary() && m.Config.Spec.Takeover == v1alpha1.TakeoverIfAlone && m.StockOperator
}

// holdYield treats an edit that makes an active primary yield as a removal, since the stock scheduler may
// have been stopped. When it is the stock operator that arrives, it brings its scheduler.
func (m *machine) holdYield() {
	state, edited := &m.status.Rollout, m.Config.Generation != m.status.ObservedGeneration
	state.YieldHeld = (state.YieldHeld || edited) && m.yieldAsked() && needsConfirmation(m.Config, m.status, m.lease)
}

// RemovalNeedsConfirmation says whether a config's removal would be held. lease is the one that its pods compete for, or nil.
func RemovalNeedsConfirmation(config *v1alpha1.KubeSchedulerOperatorConfig, lease *coordinationv1.Lease, now time.Time) bool {
	return needsConfirmation(config, &config.Status, readLease(Seen{Config: config, Lease: lease}, now))
}

// needsConfirmation covers an unheld lease too: between two of our leaders, the cluster still depends on us.
func needsConfirmation(config *v1alpha1.KubeSchedulerOperatorConfig, status *v1alpha1.KubeSchedulerOperatorConfigStatus, lease leaseState) bool {
	return config.Name == v1alpha1.PrimaryName && deployed(status) != "" && !lease.foreign() && !removalConfirmed(config)
}

// remove takes the pods away first. They keep their rights until they are gone, to release the lease.
func (m *machine) remove() {
	*m.status = v1alpha1.KubeSchedulerOperatorConfigStatus{OperatorStatus: m.status.OperatorStatus}
	running := m.Deployment != nil || slices.ContainsFunc(m.Pods, m.present)
	m.plan.Identity = running
	m.sortLeases(running)
	m.findLeftovers(false)
	m.plan.Hold = running || len(m.OwnLeases) > 0
}
