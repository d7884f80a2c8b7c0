package revisions

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// What this file adds to a pod is not part of the stored template, so it reaches the revisions that exist already.

// lostNodeSeconds is how long a pod stays on a node that is not ready. Kubernetes would wait five minutes.
const lostNodeSeconds = 30

// PingVariables make client-go give up a connection to a dead API server after 4 s, in place of 45 s.
func PingVariables() []corev1.EnvVar {
	return []corev1.EnvVar{{Name: "HTTP2_READ_IDLE_TIMEOUT_SECONDS", Value: "2"}, {Name: "HTTP2_PING_TIMEOUT_SECONDS", Value: "2"}}
}

func (r *Revision) isPrimary() bool {
	return r.Template.Spec.ServiceAccountName == names.Name(v1alpha1.PrimaryName)
}

// Tolerations are those of every pod that runs the revision. For each taint the first that matches counts.
func (r *Revision) Tolerations() []corev1.Toleration {
	pod := &r.Template.Spec
	tolerations := slices.Clone(pod.Tolerations)
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerations = append(tolerations, corev1.Toleration{
			Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(lostNodeSeconds)),
		})
	}
	// k3s and AKS set nodes aside for the cluster's own components with this taint.
	tolerations = append(tolerations, corev1.Toleration{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists})
	// No taint evicts a static pod. But pods that may run anywhere would then also go to nodes that are set aside for others.
	if confined := pod.Affinity != nil && pod.Affinity.NodeAffinity != nil || len(pod.NodeSelector) > 1; confined && r.isPrimary() {
		tolerations = append(tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	}
	return tolerations
}

// spread keeps the primary's pods apart however it scores nodes. Unlike required anti-affinity, it lets them share a node
// where no other is open. A secondary has none, because it would preempt a user's pod rather than share a node.
func (r *Revision) spread(role names.Role) []corev1.TopologySpreadConstraint {
	if !r.isPrimary() || role != names.RoleScheduler {
		return nil
	}
	return []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
		NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		LabelSelector:    &metav1.LabelSelector{MatchLabels: names.Selector(v1alpha1.PrimaryName, role)},
		MatchLabelKeys:   []string{appsv1.DefaultDeploymentUniqueLabelKey},
	}}
}
