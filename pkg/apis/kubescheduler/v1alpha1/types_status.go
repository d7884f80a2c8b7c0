package v1alpha1

import (
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// KubeSchedulerOperatorConfigStatus says what runs, and how the last edits went.
type KubeSchedulerOperatorConfigStatus struct {
	operatorv1alpha1.OperatorStatus `json:",inline"`

	// currentRevision is the revision that serves. It changes when a rollout ends.
	CurrentRevision string `json:"currentRevision,omitempty"`

	// requestedRevision is the revision that spec asks for. It is empty while spec is invalid.
	RequestedRevision string `json:"requestedRevision,omitempty"`

	// replicas is the number of scheduler pods that the operator keeps running.
	Replicas int32 `json:"replicas,omitempty"`

	// profiles are the scheduler names that the serving revision provides.
	//
	// +listType=atomic
	Profiles []string `json:"profiles,omitempty"`

	// leader is the pod that holds the lease, or the identity of another scheduler that holds it.
	Leader string `json:"leader,omitempty"`

	// warnings name what in spec is accepted, but may not do what was meant.
	//
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`

	// history has the outcomes of the latest revisions, newest first.
	//
	// +listType=atomic
	History []RevisionOutcome `json:"history,omitempty"`

	// rehearsal is the result of the latest edit's rehearsal. It is absent if that edit needed or had none.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`

	// rollout is the operator's record of work in flight, from which it resumes after a restart.
	Rollout RolloutStatus `json:"rollout,omitzero"`
}

// RevisionOutcome says how a revision's rollout ended.
type RevisionOutcome struct {
	// revision is the hash of all that reaches the scheduler's pod.
	Revision string `json:"revision"`

	// outcome is Confirmed, Standby, Held, Rejected, RolledBack or Superseded.
	Outcome Outcome `json:"outcome"`

	// startedAt is when the rollout began.
	StartedAt metav1.Time `json:"startedAt,omitzero"`

	// finishedAt is when the rollout ended.
	FinishedAt metav1.Time `json:"finishedAt,omitzero"`

	// message is the cause of a failure, or what could not be verified.
	Message string `json:"message,omitempty"`

	// change says in one line how the revision differs from the one that served before it.
	Change string `json:"change,omitempty"`

	// servedSeconds is how long the revision had served when it was last replaced.
	ServedSeconds int64 `json:"servedSeconds,omitempty"`

	// approved is true if the approved-revision annotation let the revision past its rehearsal.
	Approved bool `json:"approved,omitempty"`

	// unproven is true if the revision was rolled out without a Safe verdict. A return to it is rehearsed.
	Unproven bool `json:"unproven,omitempty"`
}

// Outcome is the end of a revision's rollout.
type Outcome string

const (
	// OutcomeConfirmed means that the revision led, and scheduled.
	OutcomeConfirmed Outcome = "Confirmed"
	// OutcomeStandby means that the revision was rolled out while another scheduler led.
	OutcomeStandby Outcome = "Standby"
	// OutcomeHeld means that the revision's rehearsal could not tell, so that it has not served.
	OutcomeHeld Outcome = "Held"
	// OutcomeRejected means that the revision's canary or rehearsal failed, so that it never served.
	OutcomeRejected Outcome = "Rejected"
	// OutcomeRolledBack means that the revision failed after it was promoted.
	OutcomeRolledBack Outcome = "RolledBack"
	// OutcomeSuperseded means that a newer edit replaced the revision before it was confirmed.
	OutcomeSuperseded Outcome = "Superseded"
)

// RolloutStatus is work in flight. A canary and a promotion can overlap, when an edit follows another closely.
type RolloutStatus struct {
	// configUID is the metadata.uid of the config for which this status was written. A status with another one
	// comes from a backup, and gives way to what runs.
	ConfigUID types.UID `json:"configUID,omitempty"`

	// canary is the revision that is being tried on a pod of its own.
	Canary *Attempt `json:"canary,omitempty"`

	// promotion is the revision to which the Deployment is being brought.
	Promotion *Attempt `json:"promotion,omitempty"`

	// rejection is set while spec asks for a revision that has failed or is held, and outlasts a spec that is invalid.
	Rejection *Rejection `json:"rejection,omitempty"`

	// harmfulSettings has a digest of the scheduler's file, image, feature gates and Secrets for each of the last ten edits in which
	// a rehearsal found harm. An edit with the same settings stays rejected until a rehearsal covers the harmed workloads.
	// +listType=atomic
	HarmfulSettings []string `json:"harmfulSettings,omitempty"`

	// strandingWatch is set for 30 minutes after a rollout, and until five minutes after it last had stranded pods.
	StrandingWatch *StrandingWatch `json:"strandingWatch,omitempty"`

	// ruleWatch is set once the config has refused a pod that a pod rule sent to it, and until an hour after the last check.
	RuleWatch *RuleWatch `json:"ruleWatch,omitempty"`

	// standbyCheck is set once a primary has stood by for a day.
	StandbyCheck *StandbyCheck `json:"standbyCheck,omitempty"`

	// otherSchedulerSeenAt is when a scheduler without a lease last answered a probe for default-scheduler.
	OtherSchedulerSeenAt *metav1.Time `json:"otherSchedulerSeenAt,omitempty"`

	// yieldHeld is set while an edit to takeover: IfAlone would stop a primary that the cluster depends on.
	YieldHeld bool `json:"yieldHeld,omitempty"`

	// shortSince is since when fewer pods than replicas have been ready.
	ShortSince *metav1.Time `json:"shortSince,omitempty"`

	// droppedProfiles are removed profiles that pending pods may still name.
	//
	// +listType=atomic
	DroppedProfiles []string `json:"droppedProfiles,omitempty"`

	// strandedProfiles are those of droppedProfiles for which pending pods were found.
	//
	// +listType=atomic
	StrandedProfiles []string `json:"strandedProfiles,omitempty"`

	// misplacement is set after one of the config's own pods was bound to a node that cannot run it.
	// While it is set, the operator chooses the nodes of the config's pods itself.
	Misplacement *Misplacement `json:"misplacement,omitempty"`

	// currentSpec is the spec of currentRevision, kept while spec asks for something else. The operator
	// restores the revision from it if the revision's ConfigMap is lost.
	//
	// +kubebuilder:pruning:PreserveUnknownFields
	CurrentSpec *runtime.RawExtension `json:"currentSpec,omitempty"`
}

// Misplacement records that the cluster's default scheduler cannot be trusted with a config's own pods.
type Misplacement struct {
	// node is where the pod was bound.
	Node string `json:"node"`

	// serving is a digest of the config's and the primary's current revisions at that time. The record ends when either is replaced.
	Serving string `json:"serving,omitempty"`
}

// Attempt is one try at taking a revision through a rollout.
type Attempt struct {
	// revision is what is being tried.
	Revision string `json:"revision"`

	// id is part of the names of this attempt's canary and probes.
	ID string `json:"id,omitempty"`

	// step is Verifying or Verified for a canary; for a promotion it is Promoting, Confirming, RollingBack or Scaling.
	Step Step `json:"step"`

	// startedAt is when the rollout began.
	StartedAt metav1.Time `json:"startedAt,omitzero"`

	// stepStartedAt is when this step began.
	StepStartedAt metav1.Time `json:"stepStartedAt,omitzero"`

	// profiles are the scheduler names that the revision provides. No other config may take them meanwhile.
	//
	// +listType=atomic
	Profiles []string `json:"profiles,omitempty"`

	// probes has the progress of each probe, which outlives the probe's pod.
	//
	// +listType=atomic
	Probes []Probe `json:"probes,omitempty"`

	// rehearsal is Started or Ended, once the canary's rehearsal has come that far.
	Rehearsal RehearsalProgress `json:"rehearsal,omitempty"`

	// approved is true if the approved-revision annotation has let the revision past its rehearsal.
	Approved bool `json:"approved,omitempty"`

	// unproven is true if the revision has gone ahead without a Safe verdict.
	Unproven bool `json:"unproven,omitempty"`

	// warning says what the probes could not verify.
	Warning string `json:"warning,omitempty"`

	// evictions counts the canaries that lost their node.
	Evictions int32 `json:"evictions,omitempty"`

	// previousReplicas is the number of pods before the promotion, which a rollback restores.
	PreviousReplicas int32 `json:"previousReplicas,omitempty"`

	// urgent is set for a rollback from a leader that hangs. Its pods go before the new ones are ready.
	Urgent bool `json:"urgent,omitempty"`

	// ignoresOtherPods is set for a canary that runs without the filters for free room and for other pods'
	// anti-affinity, because those left no node for a probe.
	IgnoresOtherPods bool `json:"ignoresOtherPods,omitempty"`

	// swapping is set for a canary whose profiles are still held by configs that are giving them up.
	Swapping bool `json:"swapping,omitempty"`
}

// Step is a stage of a rollout.
type Step string

// The steps of a canary, then those of a promotion.
const (
	StepVerifying Step = "Verifying"
	StepVerified  Step = "Verified"

	StepPromoting   Step = "Promoting"
	StepConfirming  Step = "Confirming"
	StepRollingBack Step = "RollingBack"
	StepScaling     Step = "Scaling"
)

// Probe is the progress of asking one profile to place one pod.
type Probe struct {
	// profile is the scheduler name under test.
	Profile string `json:"profile"`

	// tolerant is true for the probe that tolerates every taint, and false for the one that tolerates none.
	Tolerant bool `json:"tolerant,omitempty"`

	// state is Offered, Comparing, Reoffered, Contested, Slow, Placed or Unplaceable.
	State ProbeState `json:"state"`

	// message is the scheduler's reason for not placing the probe.
	Message string `json:"message,omitempty"`

	// crowded is true if the canary refused some node only because of other pods.
	Crowded bool `json:"crowded,omitempty"`
}

// ProbeState is the stage that a probe has reached.
type ProbeState string

const (
	// ProbeOffered means that the revision under test has the probe.
	ProbeOffered ProbeState = "Offered"
	// ProbeComparing means that the canary found no node, and the serving scheduler has the same probe.
	ProbeComparing ProbeState = "Comparing"
	// ProbeReoffered means that the serving scheduler placed the probe, and the canary has a second try.
	ProbeReoffered ProbeState = "Reoffered"
	// ProbeContested means that only other pods kept the serving scheduler from placing the probe, and the canary has a second try.
	ProbeContested ProbeState = "Contested"
	// ProbeSlow means that the canary took as long over the probe as an extender's timeout, and has a second try.
	ProbeSlow ProbeState = "Slow"
	// ProbePlaced means that the revision under test bound the probe.
	ProbePlaced ProbeState = "Placed"
	// ProbeUnplaceable means that no scheduler placed the probe, which proves nothing against the revision.
	ProbeUnplaceable ProbeState = "Unplaceable"
)

// Rejection records that the revision which spec asks for has failed, or is held.
type Rejection struct {
	// revision is what failed.
	Revision string `json:"revision"`

	// policy is the rolloutPolicy under which it failed. Under another one it is tried again.
	Policy RolloutPolicy `json:"policy,omitempty"`

	// reason is CanaryFailed, RehearsalFailed, RehearsalInconclusive or RolledBack.
	Reason string `json:"reason"`

	// message is the cause, in the scheduler's or the kubelet's words.
	Message string `json:"message,omitempty"`

	// attempts counts the failures so far.
	Attempts int32 `json:"attempts,omitempty"`

	// harmedWorkloads are those that a rehearsal of the revision found harmed. It is absent unless that named them all.
	//
	// +listType=atomic
	HarmedWorkloads *[]string `json:"harmedWorkloads,omitempty"` // A pointer keeps Rejection comparable, as it was released.

	// nodes is a digest of the nodes' labels, taints and sizes, if a change to them is a cause for another try.
	Nodes string `json:"nodes,omitempty"`

	// retryAt is when the revision is tried again. It is set only if the cause lies outside the revision.
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
}
