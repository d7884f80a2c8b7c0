package rollout

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Plan is what should exist, what to do besides, and what to report.
type Plan struct {
	Status v1alpha1.KubeSchedulerOperatorConfigStatus
	// Untouched means that the cluster is left as it is: only Status, Claim and Hold apply.
	Untouched bool
	// Hold keeps the config from disappearing before its children have.
	Hold bool

	// Identity is whether the ServiceAccount and its permissions are wanted.
	Identity bool
	// Revisions are to be stored; of these, InUse also keep their Secrets.
	Revisions, InUse []*revisions.Revision
	// Outcomes are the good outcomes that Revisions are stored with, by ID.
	Outcomes map[string]*v1alpha1.RevisionOutcome
	// Record is to be stored with the current revision.
	Record Record
	// Serving is the Deployment's revision, or nil for no Deployment.
	Serving  *revisions.Revision
	Replicas int32
	// Urgent lets the pods of other revisions go before those of Serving are ready.
	Urgent bool
	// KeepDeployment is set in place of Serving if that revision's record is lost.
	KeepDeployment bool
	// SelfPlaced leaves the Deployment's pods and the canary to the operator's binder.
	SelfPlaced bool
	Canary     *operand.Canary
	Probes     []operand.Probe
	Rehearsals []Rehearsal
	// Forecasting names a rehearsal whose pod and Secret stay, but are not made again.
	Forecasting string
	// Probing is true for as long as probes may be offered.
	Probing bool

	// CanaryLeases are the names of the leases that canaries still use.
	CanaryLeases []string
	// StaleLeases are to be deleted.
	StaleLeases []*coordinationv1.Lease
	// StalePods are schedulers to be deleted.
	StalePods []*corev1.Pod
	// LostCanaries are to be deleted without waiting for their nodes.
	LostCanaries []*corev1.Pod
	// Orphans are ReplicaSets to be deleted, with their pods.
	Orphans []*appsv1.ReplicaSet
	// ReleaseLease is true if the lease's holder is known to have exited.
	ReleaseLease bool
	// Leader is the pod that a scale-down must take last.
	Leader string

	Claim Claim
	// WatchActivity asks for Seen.Activity.
	WatchActivity bool
	// RequeueAfter is when the next deadline falls, or zero for none.
	RequeueAfter time.Duration
}

// wanted is the plan without its status.
func (d Decision) wanted() (plan Plan) {
	switch d.Mode {
	case Managed:
		plan = d.wantedWhileManaged()
	case Removed, Yielding:
		// The pods go first. They keep their permissions until they are gone, to release the lease.
		running := d.Deployment != nil || slices.ContainsFunc(d.Pods, d.present)
		plan = Plan{Identity: running, Hold: running || len(d.OwnLeases) > 0}
		plan.CanaryLeases, plan.StaleLeases = d.sortLeases(nil, running)
		plan.LostCanaries, plan.Orphans, plan.StalePods = d.lostCanaries(), d.orphanedSets(false), d.orphanedPods(false)
	case Unmanaged:
		plan = Plan{Untouched: true, Hold: d.Deployment != nil || len(d.Pods) > 0}
	}
	plan.Claim = d.claim()
	return plan
}

func (d Decision) wantedWhileManaged() Plan {
	stored, needed := d.storedStatus(), d.Serving.needing(d.Edit.needs).needing(d.stranding.needs).needing(d.sent.needs).needing(d.takeover.needs).needs
	plan := Plan{
		Hold: true, Identity: true, Record: d.record(), SelfPlaced: d.Status.Rollout.Misplacement != nil,
		Probes: needed.probes, Rehearsals: append(needed.rehearsals, d.unstoredResult(stored)...), Probing: needed.probing, WatchActivity: needed.activity,
		LostCanaries: d.lostCanaries(), Orphans: d.orphanedSets(true),
		StalePods: slices.Concat(d.lockedOutPods(), d.orphanedPods(true), d.podsOnWrongNodes()),
	}
	plan.Forecasting = d.forecastPod(plan.Rehearsals)
	if id := Deployed(stored); id != "" {
		plan.Serving, plan.Replicas, plan.KeepDeployment = d.Revisions[id], stored.Replicas, d.Revisions[id] == nil
		plan.Urgent = stored.Rollout.Promotion != nil && stored.Rollout.Promotion.Urgent
	}
	if needed.canary {
		plan.Canary = &operand.Canary{
			Attempt: d.canary().ID, Revision: d.Requested, IgnoresOtherPods: d.canary().IgnoresOtherPods,
			Modest: d.Requested.RequestsMoreThan(d.Revisions[d.Status.CurrentRevision]),
		}
	}
	plan.CanaryLeases, plan.StaleLeases = d.sortLeases(plan.Canary, true)
	if leader := d.Election.Pod; leader != nil {
		plan.Leader, plan.ReleaseLease = leader.Name, holderExited(d.Lease, leader)
	}

	inUse := d.revisionsInUse().Insert(Deployed(stored))
	plan.Outcomes = map[string]*v1alpha1.RevisionOutcome{}
	for _, id := range slices.Sorted(maps.Keys(d.Revisions)) {
		if inUse.Has(id) {
			plan.InUse = append(plan.InUse, d.Revisions[id])
		}
		if plan.Outcomes[id] = d.GoodOutcome(id); inUse.Has(id) || plan.Outcomes[id] != nil {
			plan.Revisions = append(plan.Revisions, d.Revisions[id])
		}
	}
	return plan
}

// unstoredResult keeps a finished rehearsal until the stored status has its result. Its pod has the only copy, and a pod
// that is gone would read as a rehearsal that could not tell.
func (d Decision) unstoredResult(stored *configStatus) []Rehearsal {
	canary := stored.Rollout.Canary
	if canary == nil || canary.Rehearsal == v1alpha1.RehearsalEnded || !d.Asks(canary.Revision) {
		return nil
	}
	if job := d.rehearsalOf(canary); job.Baseline != nil && d.Rehearsals[job.Name].Result != nil {
		return []Rehearsal{job}
	}
	return nil
}

// storedStatus is what the Deployment follows. For a wiped or restored status, the recovered one stands in.
func (f facts) storedStatus() *configStatus {
	stored := state{facts: f}
	stored.Status = f.Config.Status.DeepCopy()
	stored.recoverStatus()
	return stored.Status
}

func (f facts) revisionsInUse() sets.Set[string] {
	inUse := sets.New(Deployed(f.Status), f.Status.CurrentRevision)
	if canary := f.canary(); canary != nil {
		inUse.Insert(canary.Revision)
	}
	if watch := f.watch(); watch != nil {
		inUse.Insert(watch.Previous)
	}
	if good := f.goodRevisions(f.Status.CurrentRevision); len(good) > 0 {
		inUse.Insert(good[0].ID)
	}
	if fallback := f.fallback(f.Status.CurrentRevision); fallback != nil {
		inUse.Insert(fallback.ID)
	}
	if f.Deployment != nil {
		inUse.Insert(names.RevisionOf(&f.Deployment.Spec.Template))
	}
	for _, pod := range f.Pods {
		inUse.Insert(names.RevisionOf(pod))
	}
	return inUse
}
