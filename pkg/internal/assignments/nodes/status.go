package nodes

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const maxNamed, maxMessageLength = 5, 2000

// Status is the group's once the plan's changes have been made.
func (p *Plan) Status(group *v1alpha1.NodeAssignmentGroup) v1alpha1.NodeAssignmentGroupStatus {
	status := v1alpha1.NodeAssignmentGroupStatus{
		ObservedGeneration: group.Generation, NumMatched: p.Matched, State: v1alpha1.GroupNotSatisfied,
		Assignments: p.Counts, Conditions: slices.Clone(group.Status.Conditions),
	}
	var short []string
	for _, count := range p.Counts {
		if count.NumAssigned < count.NumDesired {
			short = append(short, fmt.Sprintf("%s has %d of %d", count.Name, count.NumAssigned, count.NumDesired))
		}
	}
	var withheld string
	if len(p.Withheld) > 0 {
		withheld = fmt.Sprintf("No NoExecute taint goes on a node that runs the operator or a scheduler: %s. Move those pods, or protect the node.", wording.FirstFew(p.Withheld, maxNamed))
		setCondition(&status, v1alpha1.ConditionDegraded, metav1.ConditionTrue, v1alpha1.ReasonTaintWithheld, withheld)
	} else {
		setCondition(&status, v1alpha1.ConditionDegraded, metav1.ConditionFalse, v1alpha1.ReasonAsExpected, "")
	}

	switch {
	case len(short) > 0:
		setCondition(&status, v1alpha1.ConditionSatisfied, metav1.ConditionFalse, v1alpha1.ReasonNotEnoughNodes,
			fmt.Sprintf("Too few targeted nodes are Ready and uncordoned: %s. Add nodes, or ask for fewer.%s", wording.FirstFew(short, maxNamed), p.WhyPassedOver()))
	case withheld != "":
		setCondition(&status, v1alpha1.ConditionSatisfied, metav1.ConditionFalse, v1alpha1.ReasonTaintWithheld, withheld)
	case p.Queued > 0:
		setCondition(&status, v1alpha1.ConditionSatisfied, metav1.ConditionFalse, v1alpha1.ReasonTainting,
			fmt.Sprintf("NoExecute taints go on one node at a time: %d to go.", p.Queued))
	default:
		status.State = v1alpha1.GroupSatisfied
		setCondition(&status, v1alpha1.ConditionSatisfied, metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "Every assignment has its nodes.")
	}
	return status
}

// Failure is the status of a group that could not be acted on. The counts stay as they were.
func Failure(group *v1alpha1.NodeAssignmentGroup, reason string, cause error) v1alpha1.NodeAssignmentGroupStatus {
	status := *group.Status.DeepCopy()
	status.ObservedGeneration, status.State = group.Generation, v1alpha1.GroupError
	message := fmt.Sprintf("%.*s. Nodes keep the marks that they have.", maxMessageLength, cause)
	setCondition(&status, v1alpha1.ConditionDegraded, metav1.ConditionTrue, reason, message)
	setCondition(&status, v1alpha1.ConditionSatisfied, metav1.ConditionFalse, reason, message)
	return status
}

func setCondition(status *v1alpha1.NodeAssignmentGroupStatus, kind string, value metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: kind, Status: value, Reason: reason, Message: message, ObservedGeneration: status.ObservedGeneration,
	})
}
