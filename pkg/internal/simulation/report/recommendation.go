package report

// Prices says where the costs in a report come from.
type Prices struct {
	// Assumed is true if no prices were given.
	Assumed bool `json:"assumed"`
	// UnpricedNodes lack a price among those that were given, and have an assumed one.
	UnpricedNodes []string `json:"unpricedNodes,omitempty"`
}

// Recommendation is the output of recommend.
type Recommendation struct {
	// Caveat says that all figures but today's are forecasts.
	Caveat   string   `json:"caveat"`
	For      string   `json:"for"`
	Scenario Scenario `json:"scenario"`
	Prices   Prices   `json:"prices"`
	// Baseline is what the present config reaches. Recommended is the same unless Changed is true.
	Today       Estimate `json:"today"`
	Baseline    Estimate `json:"baseline"`
	Recommended Estimate `json:"recommended"`
	Changed     bool     `json:"changed"`
	// File has the recommended settings in the platform's format, and Settings says what they are.
	File     string   `json:"file,omitempty"`
	Settings []string `json:"settings,omitempty"`
	// Secondary is the cost after a restart with a secondary scheduler, on a platform that limits its own.
	Secondary   *Cost        `json:"secondary,omitempty"`
	Descheduler *Descheduler `json:"descheduler,omitempty"`
	// Candidates are in the order in which they were tried, once each.
	Candidates []Trial  `json:"candidates"`
	Notes      []string `json:"notes,omitempty"`
}

// Estimate is the cluster under one config, without the nodes that it can spare.
type Estimate struct {
	MonthlyCost float64    `json:"monthlyCost"`
	Nodes       int        `json:"nodes"`
	Pools       []PoolCost `json:"pools"`
	// InUse is the cost of the nodes in use after the scenario, if none is removed beforehand.
	InUse *Cost `json:"inUse,omitempty"`
	// RemovableNodes are in the order in which to drain them. Confirmations counts the fresh runs that passed without them.
	RemovableNodes []string   `json:"removableNodes"`
	Confirmations  int        `json:"confirmations,omitempty"`
	KeptNodes      []KeptNode `json:"keptNodes"`
	UnplacedPods   int        `json:"unplacedPods"`
	// OnOneNode and InOneZone are those of Placement.
	OnOneNode []string  `json:"onOneNode"`
	InOneZone []string  `json:"inOneZone"`
	ZoneLoss  *ZoneLoss `json:"zoneLoss,omitempty"`
}

// Cost is that of a month, over several runs.
type Cost struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	Runs   int     `json:"runs"`
	// Estimated is true if the runs had a sample of the nodes.
	Estimated bool `json:"estimated,omitempty"`
}

// PoolCost is the nodes of one pool that stay.
type PoolCost struct {
	Name        string  `json:"name"`
	Nodes       int     `json:"nodes"`
	MonthlyCost float64 `json:"monthlyCost"`
}

// KeptNode has a clause on why it stays.
type KeptNode struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Anchored is true if an autoscaler would not be allowed to remove it.
	Anchored bool `json:"anchored,omitempty"`
}

// ZoneLoss is the outage of the busiest zone.
type ZoneLoss struct {
	Zone         string `json:"zone"`
	UnplacedPods int    `json:"unplacedPods"`
}

// Descheduler is a policy that goes with the recommended config, and what it would reach in so many runs.
type Descheduler struct {
	Policy      string  `json:"policy"`
	Runs        int     `json:"runs"`
	EmptyNodes  int     `json:"emptyNodes"`
	MonthlyCost float64 `json:"monthlyCost"`
}

// Trial is one run of a candidate in the search.
type Trial struct {
	Settings    []string `json:"settings"`
	MonthlyCost float64  `json:"monthlyCost"`
	// LeftOver are the pods without a node if too many nodes are removed: the same ones for each candidate.
	LeftOver int `json:"leftOver"`
	// Harmed counts the workloads that lose redundancy or a pod, or whose rollout stalls.
	Harmed int  `json:"harmed"`
	Chosen bool `json:"chosen,omitempty"`
}
