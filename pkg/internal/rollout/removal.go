package rollout

import (
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// RemovalAsked says whether a config is being deleted, or asks for its scheduler's removal.
func RemovalAsked(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return config.DeletionTimestamp != nil || config.Spec.ManagementState == operatorv1alpha1.Removed
}

func (f facts) RemovalHeld() bool {
	return f.Status.Rollout.YieldHeld || (RemovalAsked(f.Config) && needsConfirmation(f.Config, f.Status, f.Election))
}

func (f facts) yieldAsked() bool {
	return f.primary() && f.Config.Spec.Takeover == v1alpha1.TakeoverIfAlone && f.StockOperator
}

// yieldHeld treats an edit that makes an active primary yield as a removal, since the stock scheduler may
// have been stopped. When it is the stock operator that arrives, it brings its scheduler.
func (f facts) yieldHeld() bool {
	edited := f.Config.Generation != f.Status.ObservedGeneration
	return (f.Status.Rollout.YieldHeld || edited) && f.yieldAsked() && needsConfirmation(f.Config, f.Status, f.Election)
}

// RemovalNeedsConfirmation says whether a config's removal would be held. lease is the one that its pods compete for, or nil.
func RemovalNeedsConfirmation(config *v1alpha1.KubeSchedulerOperatorConfig, lease *coordinationv1.Lease, now time.Time) bool {
	return needsConfirmation(config, &config.Status, readLease(Seen{Config: config, Lease: lease}, now))
}

// needsConfirmation covers an unheld lease too: between two of our leaders, the cluster still depends on us.
func needsConfirmation(config *v1alpha1.KubeSchedulerOperatorConfig, status *v1alpha1.KubeSchedulerOperatorConfigStatus, lease leaseState) bool {
	return config.Name == v1alpha1.PrimaryName && Deployed(status) != "" && !lease.Foreign() && config.Annotations[v1alpha1.ConfirmRemovalAnnotation] != "true"
}
