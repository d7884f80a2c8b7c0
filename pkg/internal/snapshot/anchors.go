package snapshot

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// The annotations by which autoscalers are told to leave a node or a pod alone.
const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeVolumes       = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
)

// localStorage marks a pod whose volumes on its node's disk have been trimmed.
const localStorage = v1alpha1.GroupName + "/local-storage"

// hasLocalStorage follows cluster-autoscaler, for which memory is no storage.
func hasLocalStorage(pod *corev1.Pod) bool {
	safe := strings.Split(pod.Annotations[safeVolumes], ",")
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return (v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory) && !slices.Contains(safe, v.Name)
	})
}

// LocalStorageAnchor is the one anchor that the descheduler respects too.
const LocalStorageAnchor = "has local storage"

// Anchor says, as a clause about the object, why an autoscaler would not remove a node or evict a pod with these annotations.
func Anchor(annotations map[string]string) string {
	switch {
	case annotations[scaleDownDisabled] == "true":
		return "is annotated scale-down-disabled"
	case annotations[doNotDisrupt] != "" && annotations[doNotDisrupt] != "false":
		return "is annotated do-not-disrupt"
	case annotations[safeToEvict] == "false":
		return `is annotated safe-to-evict: "false"`
	case annotations[localStorage] != "" && annotations[safeToEvict] != "true":
		return LocalStorageAnchor
	default:
		return ""
	}
}
