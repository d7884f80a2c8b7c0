package report

// Drills is the output of drill.
type Drills struct {
	// Verdict is the worst of the drills'.
	Verdict DrillVerdict `json:"verdict"`
	// Scheduler says where the scheduler's configuration came from.
	Scheduler string `json:"scheduler"`
	// Drills has the worst first.
	Drills []Drill `json:"drills"`
	// Batches are nodes that can be drained at the same time. Each was tried on the cluster as it is today.
	Batches [][]string `json:"batches,omitempty"`
	// Autoscaler names the node autoscaler, if one was found.
	Autoscaler string `json:"autoscaler,omitempty"`
	// Nodes are all of the cluster's, in name order.
	Nodes []DrilledNode `json:"nodes"`
	// Gaps and Notes are those of Report.
	Gaps  []string `json:"gaps,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// DrillKind is how nodes go.
type DrillKind string

// The kinds of drills.
const (
	Drain   DrillKind = "drain"
	Outage  DrillKind = "outage"
	Upgrade DrillKind = "upgrade"
)

// DrillVerdict is the verdict of a drill.
type DrillVerdict string

const (
	// Passes means that no workload has a problem, and that every pod was simulated.
	Passes DrillVerdict = "Passes"
	// Fails means that there is a problem.
	Fails DrillVerdict = "Fails"
	// CannotTell means that no problem was found, but something was not simulated.
	CannotTell DrillVerdict = "Inconclusive"
)

// Drill is what happens when some nodes go.
type Drill struct {
	Kind DrillKind `json:"kind"`
	// Target is a label's value, a node's name, a selector, or "spot".
	Target  string       `json:"target"`
	Nodes   []string     `json:"nodes"`
	Verdict DrillVerdict `json:"verdict"`
	// Reason says, as a clause, why the verdict is Inconclusive.
	Reason string `json:"reason,omitempty"`
	// DisplacedPods lose their node, and UnplacedPods are the replacements that find none.
	DisplacedPods int `json:"displacedPods"`
	UnplacedPods  int `json:"unplacedPods"`
	// Problems has the worst first, and those of Jobs and of pods without a controller last.
	Problems   []Damage     `json:"problems"`
	NodesToAdd []NodesToAdd `json:"nodesToAdd,omitempty"`
	// Disturbed are the workloads that fail no drill, but stop for a while or stay short of a replica.
	Disturbed  []Damage `json:"disturbed,omitempty"`
	NotCovered []Note   `json:"notCovered,omitempty"`
}

// The problems of a drill besides Unschedulable.
const (
	// Down means that an outage takes all of a workload's replicas, or that its only replica cannot come back.
	Down Problem = "Down"
	// BelowBudget means that an outage leaves fewer replicas than a budget's minAvailable.
	BelowBudget Problem = "BelowBudget"
	// BudgetBlocks means that a drain would hang.
	BudgetBlocks Problem = "BudgetBlocks"
	// NoController means that a drain would refuse a pod that nothing creates again.
	NoController Problem = "NoController"
)

// Damage is what a drill does to one workload.
type Damage struct {
	Workload string  `json:"workload"`
	Problem  Problem `json:"problem,omitempty"`
	// Remaining is how many of Replicas are ready.
	Remaining int `json:"remaining"`
	Replicas  int `json:"replicas"`
	// Message is a clause.
	Message string `json:"message"`
	// Remedy is an instruction that has removed the problem in the copy. NeedsNodes is true if it includes NodesToAdd.
	Remedy     string `json:"remedy,omitempty"`
	NeedsNodes bool   `json:"needsNodes,omitempty"`
	Weight     Weight `json:"weight"`
}

// Weight is what orders damages besides their problem.
type Weight struct {
	// Passing is true of a Job and of a pod without a controller.
	Passing  bool  `json:"passing,omitempty"`
	Stateful bool  `json:"stateful,omitempty"`
	Priority int32 `json:"priority,omitempty"`
}

// NodesToAdd are new nodes of one pool and zone.
type NodesToAdd struct {
	Pool  string `json:"pool"`
	Zone  string `json:"zone,omitempty"`
	Count int    `json:"count"`
	// Like is the node of which they were copies.
	Like string `json:"like"`
	// Autoscaled is true if the autoscaler survives the drill, and the pool is one of those that it can manage.
	Autoscaled bool `json:"autoscaled"`
}

// DrilledNode says whether a node can go.
type DrilledNode struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	Zone string `json:"zone,omitempty"`
	// Verdict is that of its own drain if that is known, or else that of its drill. It is empty if it was in none.
	Verdict DrillVerdict `json:"verdict,omitempty"`
}
