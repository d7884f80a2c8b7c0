package lineup

import (
	"bytes"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// packedByGKE says whether GKE's packing scheduler has placed most of the pods that ask for no scheduler in particular.
// Anybody can name it in a pod, and GKE's own namespaces may keep the default one. Whoever lists a resource next reports its error.
func (c *Cluster) packedByGKE(ctx context.Context) bool {
	mentions := func(text string) func(snapshot.Object) bool {
		return func(object snapshot.Object) bool { return bytes.Contains(object.Data, []byte(text)) }
	}
	if !c.Source.Saved() {
		// Only on GKE are a live cluster's pods worth listing this early.
		if nodes, _ := c.Source.List(ctx, snapshot.Nodes); !slices.ContainsFunc(nodes.Objects, mentions("cloud.google.com/gke-")) {
			return false
		}
		c.Source = snapshot.Remembered(c.Source)
	}
	pods, _ := c.Source.List(ctx, snapshot.Pods)
	if !slices.ContainsFunc(pods.Objects, mentions(podinfo.GKEScheduler)) {
		return false
	}
	placed := map[string]int{}
	for _, object := range pods.Objects {
		pod := &corev1.Pod{}
		if pod.Unmarshal(object.Data) != nil || pod.Spec.NodeName == "" || metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.BoundByCreatorAnnotation) {
			continue
		}
		if owner := podinfo.Controller(pod); pod.Namespace != metav1.NamespaceSystem && (owner == nil || owner.Kind != "DaemonSet") {
			placed[pod.Spec.SchedulerName]++
		}
	}
	return placed[podinfo.GKEScheduler] > placed[corev1.DefaultSchedulerName]
}
