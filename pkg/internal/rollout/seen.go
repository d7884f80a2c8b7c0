package rollout

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// Seen is what the operator observes of one config. It is plain data.
type Seen struct {
	Config *v1alpha1.KubeSchedulerOperatorConfig
	// Requested is the revision that spec asks for. It is nil if Problems has errors.
	Requested *revisions.Revision
	Problems  schedconfig.Problems
	// Replicas is the number of pods that spec asks for, defaulted.
	Replicas int32
	// SeveralNodes is true if more than one node suits the pods that spec asks for, when all are healthy.
	SeveralNodes bool
	// Revisions are those that can be run again, by ID. Requested is among them.
	Revisions map[string]*revisions.Revision
	// Recorded are the good outcomes that the revisions' ConfigMaps carry, in no order.
	Recorded []v1alpha1.RevisionOutcome
	// Record is the last that was stored with a revision, or nil.
	Record *Record
	// InheritedRevisions and InheritedDeployment are true until what an earlier config of this name left has been taken over.
	InheritedRevisions, InheritedDeployment bool

	// AccountCreatedAt is when the pods' ServiceAccount was created, or zero if there is none.
	AccountCreatedAt time.Time

	Deployment *appsv1.Deployment
	// ForeignDeployment is true if another's Deployment has its name.
	ForeignDeployment bool
	// ReplicaSets carry the config's label.
	ReplicaSets []*appsv1.ReplicaSet
	// Pods are the config's schedulers, canaries, probes and rehearsals, in name order.
	Pods []*corev1.Pod
	// Nodes are those that Pods are bound to, by name.
	Nodes map[string]*corev1.Node
	// Lease is what the scheduler pods compete for.
	Lease *coordinationv1.Lease
	// RivalLease is that of a stock scheduler which does not take turns with this config, a primary.
	RivalLease *coordinationv1.Lease
	// OwnLeases were made by this config's pods, and by no other scheduler.
	OwnLeases []*coordinationv1.Lease
	// Logs has the last lines of those pods that NeedsLog chose, by pod.
	Logs map[string]string
	// Refusals says why the API server did not take a child, and Undeleted why it did not delete one, by "Kind/name".
	Refusals, Undeleted map[string]error

	// Default is the revision of a config that changes nothing but its profiles' names. It is set if NeedsDefault.
	Default *revisions.Revision
	// ProfilesUnused is true if no pod or pod rule names a profile of Requested. It is set only if NeedsProfileUse.
	ProfilesUnused bool
	// OperatorImage runs rehearsals. It is empty if the operator does not know it.
	OperatorImage string
	// Rehearsals has the news of each rehearsal's pod, by name.
	Rehearsals map[string]RehearsalNews
	// NodesDigest changes with the nodes' labels, taints and sizes. It is set while a rehearsal has found harm.
	NodesDigest string
	// Waiting are the cluster's pods without a node. They are set, and WaitingKnown is true, only if NeedsWaiting.
	Waiting      []WaitingPods
	WaitingKnown bool
	// RulesSend is true if a pod rule names a profile that the config provides, other than default-scheduler.
	RulesSend bool

	// Others are the claims of the other configs, by name.
	Others map[string]Claim
	// PrimaryRevision is the primary's current revision, if this config is a secondary.
	PrimaryRevision string
	// PrimaryLeads is true if this config is a secondary, and the primary is the cluster's default scheduler.
	PrimaryLeads bool
	// Unserved says whether pending pods name one of DroppedProfiles that no other config provides. It lacks what is not known.
	Unserved map[string]bool
	// StockOperator is true while OpenShift's own scheduler operator is installed.
	StockOperator bool
	// Activity tells a scheduler that is busy from one that hangs.
	Activity Activity
	// ConnectedAt is from when this operator has led, with caches that follow the API server. No deadline counts time before it.
	ConnectedAt time.Time
}

// Activity is what has happened to other pods while a probe waited.
type Activity struct {
	// Since is zero while nobody is looking.
	Since time.Time
	// LastAttempt is when a pod was last bound or marked unschedulable, by scheduler name. Only a scheduler can do either.
	LastAttempt map[string]time.Time
	// LastReport is when an event last told of a failed attempt by one of our scheduler pods, by pod.
	LastReport map[string]time.Time
	// LastSign is the latest of all attempts and events. Any user can create an event, so it proves nothing.
	LastSign time.Time
}

// RehearsalNews has a result, or the trouble for which there will be none, or else the progress in pods.
type RehearsalNews struct {
	Result     *v1alpha1.Rehearsal
	Trouble    string
	Done, Pods int
	// Forecasting is true while the pod goes on to add a forecast to Result.
	Forecasting bool
	// MovedAt is when the rehearsal last made progress, or zero if it does not run yet.
	MovedAt time.Time
}

// WaitingPods are pods without a node that are alike.
type WaitingPods struct {
	// Owner is NAMESPACE/KIND/NAME of their controller, or of one pod that has none.
	Owner, Profile string
	// Refused is true if a scheduler has attempted them. Earliest and Latest are of that, or else of their creation.
	Refused bool
	// Erred is true if that attempt ended in an error, and Ruled if pod rules were applied to them.
	Erred, Ruled     bool
	Earliest, Latest time.Time
}
