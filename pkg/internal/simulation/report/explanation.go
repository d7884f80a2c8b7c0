package report

import "encoding/json"

// Outcome is what an explanation has found.
type Outcome string

const (
	// Refused means that the pod is pending, and the scheduler finds no node for it.
	Refused Outcome = "Refused"
	// FitsNow means that the pod is pending, but the scheduler has a node for it.
	FitsNow Outcome = "FitsNow"
	// Placed means that the pod has a node, and was offered again as if it had none.
	Placed Outcome = "Placed"
	// NotRehearsed means that no scheduler could be asked.
	NotRehearsed Outcome = "NotRehearsed"
)

// Explanation says why one pod has no node, or why it has the one it has. Its JSON is the output of explain.
type Explanation struct {
	// Pod is NAMESPACE/NAME, and Workload is NAMESPACE/KIND/NAME of its top owner.
	Pod      string `json:"pod"`
	Workload string `json:"workload,omitempty"`
	Profile  string `json:"profile"`
	// Scheduler says where the configuration came from: a path, a preset or a revision.
	Scheduler string  `json:"scheduler,omitempty"`
	Outcome   Outcome `json:"outcome"`
	// Message is the scheduler's refusal, or the reason for NotRehearsed.
	Message string `json:"message,omitempty"`
	// Cause says in a clause what keeps a refused pod off the nodes that come nearest.
	Cause string `json:"cause,omitempty"`
	// Recorded is the message of the pod's own PodScheduled condition, if that has other reasons than were found here.
	Recorded string `json:"recorded,omitempty"`
	// Node is the pod's own. NominatedNode is where the real scheduler is making room for it.
	Node          string `json:"node,omitempty"`
	NominatedNode string `json:"nominatedNode,omitempty"`
	// Choice is the node that the scheduler chooses now.
	Choice string `json:"choice,omitempty"`
	// Victims are the pods that the scheduler would preempt for Choice.
	Victims []string `json:"victims,omitempty"`
	// Groups has the nodes that refuse a pending pod, the nearest first. For a placed pod, it has
	// its own node if that would refuse it now.
	Groups []NodeGroup `json:"groups,omitempty"`
	// Changes are alternatives, smallest first. The scheduler has placed a copy of the pod with each.
	Changes []Change `json:"changes,omitempty"`
	// Rollout is set if the pod waits beside one that it is to replace. Its patch is for the workload, not for a pod.
	Rollout *Change `json:"rollout,omitempty"`
	// NodeToAdd is set if the scheduler has placed the pod as it is on one more node.
	NodeToAdd *NodesToAdd `json:"nodeToAdd,omitempty"`
	// Previous is set if the previous revision places a pending pod that the serving one does not.
	Previous *PreviousChoice `json:"previous,omitempty"`
	// Scores has the best nodes and the pod's own, best first, out of ScoredNodes.
	Scores      []NodeScore `json:"scores,omitempty"`
	ScoredNodes int         `json:"scoredNodes,omitempty"`
	// OnlyChoice is true if no node but Choice fits, in which case a scheduler scores nothing.
	OnlyChoice bool `json:"onlyChoice,omitempty"`
	// Notes are those of Report.
	Notes []string `json:"notes,omitempty"`
	// Attempts are the offers of a placed pod whose scores are still to be looked up in the scheduler's log.
	Attempts []Attempt `json:"attempts,omitempty"`
}

// Attempt is a copy of a pod, as NAMESPACE/NAME, and the node that was chosen for it.
type Attempt struct {
	Copy string `json:"copy"`
	Node string `json:"node"`
}

// NodeGroup is the nodes that have the same obstacles.
type NodeGroup struct {
	Nodes     []string `json:"nodes"`
	Obstacles []string `json:"obstacles"`
}

// Change makes a pod fit.
type Change struct {
	Steps []string `json:"steps"`
	// Patch is a strategic merge patch for the pod, or for its controller's template.
	Patch json.RawMessage `json:"patch"`
	// Node is where the changed copy went.
	Node string `json:"node"`
	// Concedes is true if the pod gives up some of what it asks for.
	Concedes bool `json:"concedes,omitempty"`
}

// PreviousChoice is the answer of the revision before the serving one.
type PreviousChoice struct {
	Config   string `json:"config"`
	Revision string `json:"revision"`
	Node     string `json:"node"`
}

// NodeScore has weighted scores, which add up to Total.
type NodeScore struct {
	Node string `json:"node"`
	// Rank counts from 1, and is the same for nodes that tie.
	Rank      int              `json:"rank"`
	Total     int64            `json:"total"`
	Plugins   map[string]int64 `json:"plugins"`
	Extenders int64            `json:"extenders,omitempty"`
}
