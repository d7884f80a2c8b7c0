// Package report is what a rehearsal has found, and how that is shown. Its JSON is the output of preview.
package report

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Scenario is what is done to the simulated cluster.
type Scenario string

const (
	// Restart replaces the pods of one workload after another.
	Restart Scenario = "restart"
	// Repack empties the cluster, and places every pod anew.
	Repack Scenario = "repack"
	// Pending offers the pods that have no node today, and changes nothing. Only the operator asks for it.
	Pending Scenario = "pending"
)

// Report compares candidates with a baseline, and both with the cluster as it is.
type Report struct {
	Scenario Scenario `json:"scenario"`
	// Runs is how often each scheduler has run the scenario.
	Runs int `json:"runs"`
	// WhatIf is set if the rehearsal has changed the cluster. Today is without those changes.
	WhatIf *WhatIf `json:"whatIf,omitempty"`
	// Gaps are sentences on the signs that a snapshot is not the whole cluster.
	Gaps       []string    `json:"gaps,omitempty"`
	Prices     Prices      `json:"prices"`
	Today      Forecast    `json:"today"`
	Baseline   Forecast    `json:"baseline"`
	Candidates []Candidate `json:"candidates"`
	// Notes are sentences on what the rehearsal has had to assume.
	Notes []string `json:"notes,omitempty"`
	// Drills or Explanation takes the place of all else in the report of a pod that has run for one of them.
	Drills      *Drills      `json:"drills,omitempty"`
	Explanation *Explanation `json:"explanation,omitempty"`
}

// LostRedundancy returns the workloads whose replicas a forecast leaves on one node or in one zone, and that are apart both
// today and in the baseline's. It is nil unless both forecasts are whole.
func (r *Report) LostRedundancy(f Forecast) []string {
	if f.Unfinished || f.Estimated || r.Baseline.Unfinished || r.Baseline.Estimated {
		return nil
	}
	return append([]string{}, f.Placement.LostRedundancy(r.Today.Placement, r.Baseline.Placement)...)
}

// WhatIf counts the changes that were made to the cluster before the scenario.
type WhatIf struct {
	AddedNodes   int      `json:"addedNodes"`
	AddedPods    int      `json:"addedPods"`
	RemovedNodes int      `json:"removedNodes"`
	Scaled       []Scaled `json:"scaled,omitempty"`
}

// Scaled is a workload that a what-if gives more replicas.
type Scaled struct {
	Workload string `json:"workload"`
	Asked    int    `json:"asked"`
	// Fit is how many of them get a node. Only a candidate has it.
	Fit *int `json:"fit,omitempty"`
}

// Fit is what becomes of a what-if's pods under a candidate, before any other workload restarts.
type Fit struct {
	// DisplacedPods run today or were added, and have no node. Displaced has them by workload.
	DisplacedPods int    `json:"displacedPods"`
	Displaced     []Note `json:"displaced,omitempty"`
	// Preempted pods have made room, and were created again.
	Preempted  []Note   `json:"preempted,omitempty"`
	NotCovered []Note   `json:"notCovered,omitempty"`
	Scaled     []Scaled `json:"scaled,omitempty"`
}

// Forecast is where the pods are, or end up under one scheduler.
type Forecast struct {
	// File says where the scheduler's configuration came from: a path, a preset or a revision.
	File string `json:"file,omitempty"`
	// Placement is that of the run with the median number of nodes in use.
	Placement Placement `json:"placement"`
	// Ranges is set if there were several runs.
	Ranges *Ranges `json:"ranges,omitempty"`
	// Unfinished is true if there is no forecast, and Estimated if it was scaled up from a sample of the nodes.
	Unfinished bool `json:"unfinished,omitempty"`
	Estimated  bool `json:"estimated,omitempty"`
	// Coverage is that of a candidate's verdict, or of the baseline's forecast.
	Coverage Coverage `json:"coverage,omitzero"`
}

// Verdict is the answer to whether a candidate may serve.
type Verdict string

const (
	// Safe means that nothing was found, and that what was not rehearsed cannot differ from the baseline.
	Safe Verdict = "Safe"
	// Harmful means that there is a finding.
	Harmful Verdict = "Harmful"
	// Inconclusive means that nothing was found, but not everything was rehearsed.
	Inconclusive Verdict = "Inconclusive"
	// DoesNotFit means that the edit does no harm, but that a what-if leaves a running or an added pod without a node.
	DoesNotFit Verdict = "DoesNotFit"
)

// Candidate is the result for one edit.
type Candidate struct {
	Forecast
	Verdict Verdict `json:"verdict"`
	// Reason says, as a clause, why the verdict is Inconclusive.
	Reason string `json:"reason,omitempty"`
	// OnlyScoring is true if the candidate accepts the same nodes as the baseline, for every pod.
	OnlyScoring bool `json:"onlyScoring,omitempty"`
	// Findings are those of all runs, worst first.
	Findings []Finding `json:"findings"`
	// LostRedundancy is absent if the forecasts cannot tell.
	LostRedundancy []string `json:"lostRedundancy,omitzero"`
	// WhatIf is set if the report has one.
	WhatIf *Fit `json:"whatIf,omitempty"`
	// Error says why the rehearsal broke off, if it did. The placement then means nothing.
	Error string `json:"error,omitempty"`
}

// Problem is a kind of finding.
type Problem string

const (
	// Unschedulable means that the candidate cannot place a pod that the baseline can.
	Unschedulable Problem = "Unschedulable"
	// Misplaced means that the candidate binds a pod where it cannot or must not run, and the baseline refuses that node.
	Misplaced Problem = "Misplaced"
	// TooSlow means that the candidate takes over half a second for a pod, and over ten times as long as the baseline.
	TooSlow Problem = "TooSlow"
)

// Finding is harm to one workload.
type Finding struct {
	// Workload is NAMESPACE/KIND/NAME of the pods' top owner.
	Workload string  `json:"workload"`
	Problem  Problem `json:"problem"`
	Pods     int     `json:"pods"`
	// OnScaleUp is true if the workload's present pods are fine, and the problem is with one more.
	OnScaleUp bool `json:"onScaleUp,omitempty"`
	// OnRollout is true if each pod can be replaced alone, and the problem is with replacing them all.
	OnRollout bool   `json:"onRollout,omitempty"`
	Message   string `json:"message"`
	// Owner is NAMESPACE/KIND/NAME of the pods' own controller. Only the scenario Pending sets it.
	Owner string `json:"owner,omitempty"`
}

// Coverage says how much was rehearsed.
type Coverage struct {
	// Pods and Workloads are what the scenario is about, and the Rehearsed ones have been offered and answered.
	Pods               int `json:"pods"`
	RehearsedPods      int `json:"rehearsedPods"`
	Workloads          int `json:"workloads"`
	RehearsedWorkloads int `json:"rehearsedWorkloads"`
	// StayingPods are not what the scenario is about: static pods, other schedulers' pods, and those that have opted out.
	StayingPods int `json:"stayingPods"`
	// OutOfTime is true if the rest was not reached.
	OutOfTime bool `json:"outOfTime,omitempty"`
	// NotCovered are the workloads that cannot be rehearsed.
	NotCovered []Note `json:"notCovered,omitempty"`
}

// Note says one thing about some pods of a workload.
type Note struct {
	Workload string `json:"workload"`
	Pods     int    `json:"pods"`
	Message  string `json:"message,omitempty"`
}

// AddNote counts one more pod of a workload. The first message stands.
func AddNote(notes []Note, workload, message string) []Note {
	i := slices.IndexFunc(notes, func(note Note) bool { return note.Workload == workload })
	if i < 0 {
		return append(notes, Note{Workload: workload, Pods: 1, Message: message})
	}
	notes[i].Pods++
	return notes
}

// Placement describes where the pods are. A node is used if it holds more than DaemonSet and static pods.
type Placement struct {
	Nodes     int `json:"nodes"`
	NodesUsed int `json:"nodesUsed"`
	// MonthlyCost is that of the used nodes.
	MonthlyCost float64 `json:"monthlyCost"`
	// Pools are in name order.
	Pools []Pool `json:"pools"`
	// Resources add up the used nodes: CPU, memory, then the extended resources in name order.
	Resources []Usage `json:"resources"`
	// GPUNodesFree counts the nodes that have GPUs, of which none is requested.
	GPUNodesFree int `json:"gpuNodesFree"`
	// GPUNodes has the same by the number of GPUs in a node, smallest first. It is empty in a cluster without GPUs.
	GPUNodes     []GPUNodes `json:"gpuNodes,omitempty"`
	UnplacedPods int        `json:"unplacedPods"`
	// Unplaced are those pods, by workload. Message is the scheduler's, if it was asked.
	Unplaced []Note `json:"unplaced,omitempty"`
	// DisplacedPods are the unplaced ones that the scheduler has refused, and that have a node today or were added by WhatIf.
	DisplacedPods int `json:"displacedPods"`
	// OnOneNode and InOneZone are the workloads of several replicas that all share one. InOneZone needs a cluster with several zones.
	OnOneNode []string `json:"onOneNode,omitempty"`
	InOneZone []string `json:"inOneZone,omitempty"`
	// Stalled are the Deployments whose rolling update would not finish, and CannotGrow the workloads without room for one more pod.
	Stalled    []string `json:"stalled,omitempty"`
	CannotGrow []string `json:"cannotGrow,omitempty"`
	// Loads are in name order.
	Loads []NodeLoad `json:"loads,omitempty"`
}

// LostRedundancy returns the workloads that are on one node here and in none of the others, and then those in one zone.
func (p Placement) LostRedundancy(others ...Placement) []string {
	onOneNode, inOneZone := sets.New(p.OnOneNode...), sets.New(p.InOneZone...)
	for _, other := range others {
		onOneNode.Delete(other.OnOneNode...)
		inOneZone.Delete(other.InOneZone...)
	}
	return slices.Concat(sets.List(onOneNode), sets.List(inOneZone.Difference(onOneNode)))
}

// Pool is the nodes that share a pool's label or, without one, a role or an instance type.
type Pool struct {
	Name      string `json:"name"`
	Nodes     int    `json:"nodes"`
	NodesUsed int    `json:"nodesUsed"`
	// MonthlyCost is that of the used nodes.
	MonthlyCost float64 `json:"monthlyCost"`
}

// Usage is in thousandths for CPU, and in whole units for all else.
type Usage struct {
	Name        corev1.ResourceName `json:"name"`
	Requested   int64               `json:"requested"`
	Allocatable int64               `json:"allocatable"`
}

// GPUNodes counts the nodes of one size.
type GPUNodes struct {
	GPUs  int64 `json:"gpus"`
	Nodes int   `json:"nodes"`
	Free  int   `json:"free"`
}

// NodeLoad is one node. Its shares are requests in percent of allocatable, and exceed 100 where pods are misplaced.
type NodeLoad struct {
	Name   string `json:"name"`
	Pool   string `json:"pool"`
	Used   bool   `json:"used"`
	Pods   int    `json:"pods"`
	CPU    int    `json:"cpu"`
	Memory int    `json:"memory"`
	// GPU is nil for a node without GPUs.
	GPU *int `json:"gpu,omitempty"`
}

// Ranges are the least and the most of each figure over the runs, since schedulers break ties at random.
type Ranges struct {
	NodesUsed     Range `json:"nodesUsed"`
	MonthlyCost   Range `json:"monthlyCost"`
	GPUNodesFree  Range `json:"gpuNodesFree"`
	UnplacedPods  Range `json:"unplacedPods"`
	DisplacedPods Range `json:"displacedPods"`
	OnOneNode     Range `json:"onOneNode"`
	InOneZone     Range `json:"inOneZone"`
	// Pools has the nodes used, and Resources the requests in percent of allocatable, by name.
	Pools     map[string]Range              `json:"pools"`
	Resources map[corev1.ResourceName]Range `json:"resources"`
}

// Range includes both ends.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}
