package visibility

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// The messages name no node: kube-scheduler keeps nodes out of its own, as sensitive.
const (
	gatedMessage     = "Waiting for scheduling gates to be removed: "
	nominatedMessage = "The scheduler has nominated a node, and waits until the pod can be bound to it."
	waitingMessage   = "No scheduling attempt is recorded yet."
)

// cause is why a pod waits, as far as the pod tells. Its state is never NoKnownScheduler.
type cause struct {
	state   v1alpha1.State
	message string
}

func causeOf(pod *corev1.Pod) cause {
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		names := make([]string, len(gates))
		for i, gate := range gates {
			names[i] = gate.Name
		}
		return cause{v1alpha1.StateGated, gatedMessage + strings.Join(names, ", ") + "."}
	}
	if pod.Status.NominatedNodeName != "" {
		return cause{v1alpha1.StateNominated, nominatedMessage}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type != corev1.PodScheduled || condition.Status != corev1.ConditionFalse {
			continue
		}
		switch condition.Reason {
		case corev1.PodReasonSchedulingGated:
			// The API server sets this at creation, and does not clear it when the gates are lifted.
		case corev1.PodReasonSchedulerError:
			return cause{v1alpha1.StateError, condition.Message}
		default:
			// Other schedulers have reasons of their own for not placing a pod.
			return cause{v1alpha1.StateUnschedulable, condition.Message}
		}
	}
	return cause{v1alpha1.StateWaiting, waitingMessage}
}
