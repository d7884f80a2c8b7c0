package rollout

import (
	"cmp"
	"slices"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

type configStatus = v1alpha1.KubeSchedulerOperatorConfigStatus

// facts are what is seen at one moment. No method of theirs changes anything.
type facts struct {
	Seen
	now      time.Time
	Election leaseState
	// Status starts as a copy of the stored one. Only the table writes it.
	Status *configStatus
}

// Mode is how a config is treated as a whole.
type Mode int

// The modes.
const (
	Managed Mode = iota
	Unmanaged
	Removed
	// Yielding is a primary that, by takeover: IfAlone, leaves the cluster to OpenShift's scheduler.
	Yielding
)

func (f facts) currentMode() Mode {
	switch {
	case RemovalAsked(f.Config) && !f.RemovalHeld():
		return Removed
	case f.Config.Spec.ManagementState == operatorv1alpha1.Unmanaged:
		return Unmanaged
	case f.yieldAsked() && !f.RemovalHeld():
		return Yielding
	default:
		return Managed
	}
}

// Deployed is the revision that a status wants of the Deployment.
func Deployed(status *configStatus) string {
	if promotion := status.Rollout.Promotion; promotion != nil {
		return promotion.Revision
	}
	return status.CurrentRevision
}

func (f facts) canary() *v1alpha1.Attempt    { return f.Status.Rollout.Canary }
func (f facts) promotion() *v1alpha1.Attempt { return f.Status.Rollout.Promotion }

// trial is the promotion, unless there is none or it only returns to a good revision or scales one.
func (f facts) trial() *v1alpha1.Attempt {
	if p := f.promotion(); p != nil && (p.Step == v1alpha1.StepPromoting || p.Step == v1alpha1.StepConfirming) {
		return p
	}
	return nil
}

// Asks says whether spec is valid, and asks for a revision.
func (f facts) Asks(revision string) bool { return f.Requested != nil && f.Requested.ID == revision }

// Rejection is the rejection of the requested revision, or nil.
func (f facts) Rejection() *v1alpha1.Rejection {
	if r := f.Status.Rollout.Rejection; r != nil && f.Asks(r.Revision) {
		return r
	}
	return nil
}

func (f facts) primary() bool { return f.Config.Name == v1alpha1.PrimaryName }

func (f facts) policy() v1alpha1.RolloutPolicy {
	return cmp.Or(f.Config.Spec.RolloutPolicy, v1alpha1.RolloutPolicyVerified)
}

func (f facts) probing() bool { return f.policy() != v1alpha1.RolloutPolicyUnverified }

// Stamp is the present as the API server will store it.
func (f facts) Stamp() metav1.Time { return metav1.NewTime(f.now.Truncate(time.Second)) }

// Deadline is limit after the latest of the given times, counting only time in which the operator could see.
func (f facts) Deadline(limit time.Duration, since ...time.Time) time.Time {
	return slices.MaxFunc(append([]time.Time{f.ConnectedAt}, since...), time.Time.Compare).Add(limit)
}

func (f facts) Reached(t time.Time) bool { return !f.now.Before(t) }

// sooner takes zero for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// find returns the first item that matches, or the zero value.
func find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}
