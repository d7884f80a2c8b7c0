package operator

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

const (
	// keyedPathsAnnotation marks the pods of a release that answers admission paths with a token in them.
	keyedPathsAnnotation = v1alpha1.GroupName + "/keyed-paths"
	// lostAfter bounds the wait for a deleted pod beyond its grace period. One on a lost node may stay for ever.
	lostAfter = time.Minute
)

// hasPlainReplica says whether the Service leads, or is about to lead, to a replica that answers only the paths without
// a token. A pod that is like this process's own, which is named self, needs no mark.
func hasPlainReplica(pods []*corev1.Pod, self string, now time.Time) bool {
	const template = appsv1.DefaultDeploymentUniqueLabelKey
	var ownTemplate string
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == self }); i >= 0 {
		ownTemplate = pods[i].Labels[template]
	}
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		gone := podinfo.Finished(pod) || pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) > lostAfter
		keyed := pod.Annotations[keyedPathsAnnotation] == "true" || pod.Name == self || ownTemplate != "" && pod.Labels[template] == ownTemplate
		return pod.Labels["app"] == names.OperatorName && !gone && !keyed
	})
}
