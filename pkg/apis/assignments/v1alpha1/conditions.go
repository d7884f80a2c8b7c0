package v1alpha1

// The types of a group's conditions.
const (
	// ConditionSatisfied is true when every assignment has its nodes, and they have all their marks.
	ConditionSatisfied = "Satisfied"
	// ConditionDegraded is true when the operator cannot or will not do what the spec says.
	ConditionDegraded = "Degraded"
)

// The reasons of a group's conditions.
const (
	// ReasonAsExpected means that nothing is wrong.
	ReasonAsExpected = "AsExpected"
	// ReasonNotEnoughNodes means that an assignment has fewer nodes than it wants.
	ReasonNotEnoughNodes = "NotEnoughNodes"
	// ReasonTainting means that members wait their turn for a NoExecute taint.
	ReasonTainting = "Tainting"
	// ReasonTaintWithheld means that a member runs the operator or a scheduler, and so gets no NoExecute taint.
	ReasonTaintWithheld = "TaintWithheld"
	// ReasonInvalidSpec means that no node is changed until the spec is.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonSyncFailed means that a request failed, and is being retried.
	ReasonSyncFailed = "SyncFailed"
)
