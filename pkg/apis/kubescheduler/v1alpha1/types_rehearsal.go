package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RehearsalPolicy says what becomes of an edit that would harm the cluster's workloads.
//
// +kubebuilder:validation:Enum="";Enforce;Warn;Skip
type RehearsalPolicy string

// The values of RehearsalPolicy.
const (
	RehearsalPolicyEnforce RehearsalPolicy = "Enforce"
	RehearsalPolicyWarn    RehearsalPolicy = "Warn"
	RehearsalPolicySkip    RehearsalPolicy = "Skip"
)

// RehearsalVerdict is the result of a rehearsal.
type RehearsalVerdict string

const (
	// RehearsalSafe means that nothing was found, and that every workload was rehearsed which the edit could harm.
	RehearsalSafe RehearsalVerdict = "Safe"
	// RehearsalHarmful means that there is a finding.
	RehearsalHarmful RehearsalVerdict = "Harmful"
	// RehearsalInconclusive means that nothing was found, but not everything was rehearsed.
	RehearsalInconclusive RehearsalVerdict = "Inconclusive"
)

// Rehearsal is a summary of what a revision did to the cluster's workloads, in a copy of the cluster.
type Rehearsal struct {
	// revision is what was rehearsed.
	Revision string `json:"revision,omitempty"`

	// verdict is Safe, Harmful or Inconclusive.
	Verdict RehearsalVerdict `json:"verdict"`

	// message says the result in words.
	Message string `json:"message,omitempty"`

	// findings are the worst of the harm, a few at most.
	//
	// +listType=atomic
	Findings []RehearsalFinding `json:"findings,omitempty"`

	// harmedWorkloads counts the workloads with a finding, also those that findings leaves out.
	HarmedWorkloads int32 `json:"harmedWorkloads,omitempty"`

	// pods is how many pods there were to rehearse.
	Pods int32 `json:"pods,omitempty"`

	// rehearsedPods is how many of them were rehearsed.
	RehearsedPods int32 `json:"rehearsedPods,omitempty"`

	// workloads is how many workloads there were to rehearse.
	Workloads int32 `json:"workloads,omitempty"`

	// rehearsedWorkloads is how many of them were rehearsed.
	RehearsedWorkloads int32 `json:"rehearsedWorkloads,omitempty"`

	// notCovered names a workload that cannot be rehearsed, and says why.
	NotCovered string `json:"notCovered,omitempty"`

	// notCoveredWorkloads names all such workloads. It is empty if there are too many, or if there is a finding.
	//
	// +listType=atomic
	NotCoveredWorkloads []string `json:"notCoveredWorkloads,omitempty"`

	// outOfTime is true if the rehearsal stopped before it had reached every workload.
	OutOfTime bool `json:"outOfTime,omitempty"`

	// error says why the rehearsal did not run, or broke off.
	Error string `json:"error,omitempty"`

	// nodesUsedToday counts the nodes that held more than DaemonSet and static pods.
	NodesUsedToday int32 `json:"nodesUsedToday,omitempty"`

	// forecastPod is set while the rehearsal's pod, which has given its verdict, still makes the forecast in the next fields.
	ForecastPod string `json:"forecastPod,omitempty"`

	// nodesUsed is the count of nodesUsedToday after every workload has been restarted. Only a Safe verdict gets a forecast.
	NodesUsed int32 `json:"nodesUsed,omitempty"`

	// estimated is true if nodesUsed was scaled up from a sample of the nodes.
	Estimated bool `json:"estimated,omitempty"`

	// crowdedWorkloads counts the workloads whose replicas would then share one node or one zone, and would not without the edit.
	CrowdedWorkloads int32 `json:"crowdedWorkloads,omitempty"`

	// crowded names the first few of them.
	//
	// +listType=atomic
	Crowded []string `json:"crowded,omitempty"`
}

// RehearsalFinding is harm to one workload.
type RehearsalFinding struct {
	// workload is NAMESPACE/KIND/NAME of the pods' top owner.
	Workload string `json:"workload"`

	// problem is Unschedulable, Misplaced or TooSlow.
	Problem string `json:"problem"`

	// pods is how many of its pods have the problem.
	Pods int32 `json:"pods"`

	// onScaleUp is true if the workload's present pods are fine, and the problem is with one more.
	OnScaleUp bool `json:"onScaleUp,omitempty"`

	// owner is NAMESPACE/KIND/NAME of the pods' own controller, where they are pending already.
	Owner string `json:"owner,omitempty"`

	// message is the cause, in the scheduler's words where it has any.
	Message string `json:"message,omitempty"`
}

// RehearsalProgress is how far the rehearsal of an attempt has come.
type RehearsalProgress string

const (
	// RehearsalStarted means that the rehearsal's pod has been seen.
	RehearsalStarted RehearsalProgress = "Started"
	// RehearsalEnded means that status.rehearsal has the result.
	RehearsalEnded RehearsalProgress = "Ended"
)

// StandbyCheck is the daily rehearsal of a revision that waits for the stock scheduler to stop.
type StandbyCheck struct {
	// revision is what stands by.
	Revision string `json:"revision"`

	// checkedAt is when the last rehearsal began.
	CheckedAt metav1.Time `json:"checkedAt,omitzero"`

	// checking is true while that rehearsal runs.
	Checking bool `json:"checking,omitempty"`

	// nextCheckAt is when the next one is due.
	NextCheckAt metav1.Time `json:"nextCheckAt,omitzero"`

	// verdict is that of the last rehearsal that ended. Only Safe replaces Harmful.
	Verdict RehearsalVerdict `json:"verdict,omitempty"`

	// message says that rehearsal's result in words.
	Message string `json:"message,omitempty"`
}

// StrandingWatch looks, after a rollout, for pending pods that the replaced revision would have placed.
type StrandingWatch struct {
	// previous is the replaced revision. Empty stands for the default preset.
	Previous string `json:"previous,omitempty"`

	// until is when the operator stops looking for more such pods.
	Until metav1.Time `json:"until"`

	// checkedAt is when the last check began. Pods that were refused before it have been judged.
	CheckedAt metav1.Time `json:"checkedAt,omitzero"`

	// checking is true while that check runs.
	Checking bool `json:"checking,omitempty"`

	// nextCheckAt is the earliest time for another check.
	NextCheckAt metav1.Time `json:"nextCheckAt,omitzero"`

	// error says why the last check could not tell.
	Error string `json:"error,omitempty"`

	// stranded are the workloads that have such pods.
	//
	// +listType=atomic
	Stranded []StrandedWorkload `json:"stranded,omitempty"`
}

// RuleWatch looks for pending pods that pod rules have sent to a config, and that the default scheduler would have placed.
type RuleWatch struct {
	// checkedAt is when the last check began. Pods that were refused before it have been judged.
	CheckedAt metav1.Time `json:"checkedAt,omitzero"`

	// checking is true while that check runs.
	Checking bool `json:"checking,omitempty"`

	// checks counts the checks since the last quiet hour or rollout. Each doubles the pause before the next.
	Checks int32 `json:"checks,omitempty"`

	// nextCheckAt is the earliest time for another check.
	NextCheckAt metav1.Time `json:"nextCheckAt,omitzero"`

	// error says why the last check could not tell.
	Error string `json:"error,omitempty"`

	// stranded are the workloads that have such pods.
	//
	// +listType=atomic
	Stranded []StrandedWorkload `json:"stranded,omitempty"`
}

// StrandedWorkload has pending pods that the serving revision refuses, and that the previous one or the default scheduler would place.
type StrandedWorkload struct {
	// workload is NAMESPACE/KIND/NAME of the pods' top owner.
	Workload string `json:"workload"`

	// owner is NAMESPACE/KIND/NAME of the pods' own controller, or of a pod that has none.
	Owner string `json:"owner"`
}
