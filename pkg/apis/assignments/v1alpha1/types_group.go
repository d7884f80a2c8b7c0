package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeAssignmentGroup sets nodes aside by count or share, and keeps that true as nodes come and go. Each
// member gets the label nag.assignments.kube-valet.io/GROUP, whose value is its assignment.
//
// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nag;nags
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must be at most 63 characters, because it is part of a label's key"
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.numMatched`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Satisfied")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeAssignmentGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which nodes are shared out, and how.
	Spec NodeAssignmentGroupSpec `json:"spec,omitempty"`

	// status says how many nodes each assignment has.
	Status NodeAssignmentGroupStatus `json:"status,omitzero"`
}

// NodeAssignmentGroupSpec says which nodes are shared out, and how.
//
// +kubebuilder:validation:XValidation:rule="!has(self.defaultAssignment) || !has(self.assignments) || self.assignments.all(a, a.name != self.defaultAssignment.name)",message="defaultAssignment must not have the name of one of the assignments"
type NodeAssignmentGroupSpec struct {
	// targetLabels are the pairs that a node needs, all of them; an empty value is a value. Without any,
	// all nodes but the control plane are targeted.
	TargetLabels map[string]string `json:"targetLabels,omitempty"`

	// assignments are filled in this order, so under shortage an earlier one takes nodes from a later one.
	//
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Assignments []NodeAssignment `json:"assignments,omitempty"`

	// defaultAssignment takes every targeted node that is left over. Its counts are ignored.
	DefaultAssignment *NodeAssignment `json:"defaultAssignment,omitempty"`
}

// NodeAssignment is one share of a group's nodes.
type NodeAssignment struct {
	// name is the value of the members' label and taint.
	//
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// mode is LabelOnly (the default), or LabelAndTaint, which keeps other pods off the members.
	Mode NodeAssignmentMode `json:"mode,omitempty"`

	// taintEffect is NoSchedule (the default), PreferNoSchedule or NoExecute. NoExecute evicts pods, so it
	// goes on one node at a time, and never on a node that runs the operator or a scheduler.
	//
	// +kubebuilder:validation:Enum="";NoSchedule;PreferNoSchedule;NoExecute
	TaintEffect corev1.TaintEffect `json:"taintEffect,omitempty"`

	// numDesired is a count of nodes. The larger of it and percentDesired applies. With neither, it is 1.
	//
	// +kubebuilder:validation:Minimum=0
	NumDesired *int32 `json:"numDesired,omitempty"`

	// percentDesired is a share of the targeted nodes, rounded down. A positive share gives at least one node.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	PercentDesired *int32 `json:"percentDesired,omitempty"`

	// schedulingMode is empty, or PackLeft, which fills few members so that the rest can be scaled away.
	SchedulingMode SchedulingMode `json:"schedulingMode,omitempty"`

	// packLeft tunes schedulingMode PackLeft.
	PackLeft *PackLeftScheduling `json:"packLeft,omitempty"`
}

// NodeAssignmentMode says how members are marked.
//
// +kubebuilder:validation:Enum="";LabelOnly;LabelAndTaint
type NodeAssignmentMode string

// The values of NodeAssignmentMode.
const (
	ModeLabelOnly     NodeAssignmentMode = "LabelOnly"
	ModeLabelAndTaint NodeAssignmentMode = "LabelAndTaint"
)

// SchedulingMode says how pods are steered among an assignment's members.
//
// +kubebuilder:validation:Enum="";PackLeft
type SchedulingMode string

// SchedulingModePackLeft closes the emptiest members to new pods.
const SchedulingModePackLeft SchedulingMode = "PackLeft"

// PackLeftScheduling tunes PackLeft.
type PackLeftScheduling struct {
	// fullPercent is the share of CPU or memory requested above which a node counts as full. The default is 80.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	FullPercent *int32 `json:"fullPercent,omitempty"`

	// numAvoid is how many nodes are kept as a reserve that pods avoid but may use. It is at least 1.
	//
	// +kubebuilder:validation:Minimum=0
	NumAvoid int32 `json:"numAvoid,omitempty"`

	// percentAvoid is that reserve as a share of the members. The larger of the two applies.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	PercentAvoid *int32 `json:"percentAvoid,omitempty"`
}

// PackLeftState is the value of a member's PackLeft label.
type PackLeftState string

// The values of PackLeftState.
const (
	PackLeftUse   PackLeftState = "Use"
	PackLeftAvoid PackLeftState = "Avoid"
	PackLeftDeny  PackLeftState = "Deny"
)

// NodeAssignmentGroupStatus says how many nodes each assignment has.
type NodeAssignmentGroupStatus struct {
	// observedGeneration is the generation of spec that this status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// numMatched is the number of targeted nodes that are not protected.
	NumMatched int32 `json:"numMatched"`

	// state is Satisfied, NotSatisfied or Error.
	State GroupState `json:"state,omitempty"`

	// assignments has the counts of each assignment, the default one last.
	//
	// +listType=atomic
	Assignments []AssignmentStatus `json:"assignments,omitempty"`

	// conditions are Satisfied and Degraded.
	//
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AssignmentStatus has the counts of one assignment.
type AssignmentStatus struct {
	// name is the assignment's.
	Name string `json:"name"`
	// numDesired is how many nodes it should have.
	NumDesired int32 `json:"numDesired"`
	// numAssigned is how many it has.
	NumAssigned int32 `json:"numAssigned"`
}

// GroupState sums up a group's status.
type GroupState string

// The values of GroupState.
const (
	GroupSatisfied    GroupState = "Satisfied"
	GroupNotSatisfied GroupState = "NotSatisfied"
	GroupError        GroupState = "Error"
)

// NodeAssignmentGroupList is a list of groups.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type NodeAssignmentGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeAssignmentGroup `json:"items"`
}
