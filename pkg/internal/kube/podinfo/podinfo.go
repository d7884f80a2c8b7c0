// Package podinfo answers questions about a pod: whose it is, what state it is in, and which nodes suit it. It is pure.
package podinfo

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// IsOwnPod says whether a pod runs the operator, a scheduler, a canary or a rehearsal.
func IsOwnPod(pod *corev1.Pod) bool {
	switch pod.Namespace {
	case names.Namespace:
		return slices.Contains([]names.Role{names.RoleScheduler, names.RoleCanary, names.RoleRehearsal}, names.RoleOf(pod))
	case names.OperatorNamespace:
		return pod.Spec.ServiceAccountName == names.OperatorName
	default:
		return false
	}
}

// IsReplica says whether a pod is one of the operator's or of a scheduler's Deployment, and is not on its way out.
func IsReplica(pod *corev1.Pod) bool {
	return IsOwnPod(pod) && (pod.Namespace == names.OperatorNamespace || names.RoleOf(pod) == names.RoleScheduler) && pod.DeletionTimestamp == nil && !Finished(pod)
}

// IsRescuer says whether a pod is one that binds ours when nothing else does.
func IsRescuer(pod *corev1.Pod) bool {
	return pod.Namespace == names.OperatorNamespace && pod.Spec.ServiceAccountName == names.RescuerName
}

// SharedNode returns the node of the replicas among some pods, if there are several and all are on that one.
func SharedNode(pods []*corev1.Pod) string {
	replicas := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !IsReplica(pod) })
	if len(replicas) < 2 || slices.ContainsFunc(replicas, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != replicas[0].Spec.NodeName }) {
		return ""
	}
	return replicas[0].Spec.NodeName
}

// TemplateOf is the same for the pods of a namespace that were made from one template, even by two Deployments.
func TemplateOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.GenerateName)
}

// GKEScheduler is what GKE puts in place of default-scheduler on Autopilot, and under its profile optimize-utilization.
const GKEScheduler = "gke.io/optimize-utilization-scheduler"

// IsDefaultScheduler says whether a pod's schedulerName is one that it gets without asking.
func IsDefaultScheduler(name string) bool {
	return name == corev1.DefaultSchedulerName || name == GKEScheduler
}

// Ready says whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Finished says whether all of a pod's containers have ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Controller returns a pod's controller, unless it has none or one whose kind and name no object could have.
func Controller(pod metav1.Object) *metav1.OwnerReference {
	const longestKind, longestName = 63, 253
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && len(owner.Kind) <= longestKind && len(owner.Name) <= longestName {
		return owner
	}
	return nil
}

// OwnerOf is NAMESPACE/KIND/NAME of a pod's controller, or of a pod without one.
func OwnerOf(pod metav1.Object) string {
	if owner := Controller(pod); owner != nil {
		return pod.GetNamespace() + "/" + owner.Kind + "/" + owner.Name
	}
	return pod.GetNamespace() + "/Pod/" + pod.GetName()
}

// QueueName returns a scheduler name as it is, unless no object could have a name of that length or encoding. The API
// server takes any text there. Such a name is cut, and ends in a hash that keeps it apart from others.
func QueueName(schedulerName string) string {
	const longest, kept = 253, 40
	if len(schedulerName) <= longest && utf8.ValidString(schedulerName) {
		return schedulerName
	}
	return strings.ToValidUTF8(schedulerName[:min(len(schedulerName), kept)], "") + "..." + names.Hash(schedulerName)
}
