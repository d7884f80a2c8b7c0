package operand

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// rescuersOnWorkers is how many rescuers a cluster without control-plane nodes gets.
const rescuersOnWorkers = 3

// Rescuer is what the pods have in common that run "rescue --watch" beside a primary.
type Rescuer struct {
	Image       string
	PullSecrets []string
	// Release is the version of the OpenShift release that the image is of, if any.
	Release string
	// Lease is the primary's.
	Lease types.NamespacedName
}

// Rescuers returns a DaemonSet for each node that gets a rescuer. Its template names that node, so its pod needs no scheduler.
func (b Builder) Rescuers(rescuer Rescuer, nodes []*corev1.Node) (sets []reconcile.Object) {
	for _, node := range rescuerNodes(nodes) {
		id := names.Hash(node.Name)
		labels := map[string]string{"app": names.RescuerName, names.NodeHashLabel: id}
		template := corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{
				"openshift.io/required-scc":               "restricted-v2",
				"target.workload.openshift.io/management": `{"effect": "PreferredDuringScheduling"}`,
			}},
			Spec: corev1.PodSpec{
				NodeName:                      node.Name,
				ServiceAccountName:            names.RescuerName,
				PriorityClassName:             "system-cluster-critical",
				EnableServiceLinks:            new(false),
				TerminationGracePeriodSeconds: new(int64(5)),
				Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
				SecurityContext: &corev1.PodSecurityContext{
					RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
				Containers: []corev1.Container{RescuerContainer(rescuer.Image, "--lease-namespace="+rescuer.Lease.Namespace)},
			},
		}
		if rescuer.Release != "" {
			template.Annotations[names.VersionAnnotation] = rescuer.Release
		}
		for _, secret := range rescuer.PullSecrets {
			template.Spec.ImagePullSecrets = append(template.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
		}
		sets = append(sets, &appsv1.DaemonSet{
			TypeMeta:   kind(appsv1.SchemeGroupVersion, "DaemonSet"),
			ObjectMeta: b.meta(names.OperatorNamespace, names.RescuerName+"-"+id),
			Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: template, RevisionHistoryLimit: new(int32(1))},
		})
	}
	return sets
}

// RescuerContainer runs "rescue --watch" with more flags.
func RescuerContainer(image string, flags ...string) corev1.Container {
	return corev1.Container{
		Name: "rescue", Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{names.OperatorName}, Args: append([]string{"rescue", "--watch"}, flags...), Env: revisions.PingVariables(),
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("1m"), corev1.ResourceMemory: resource.MustParse("20Mi"),
		}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// rescuerNodes returns the control-plane nodes, or else the oldest Linux nodes. Health does not count, so that a fault moves none.
func rescuerNodes(nodes []*corev1.Node) []*corev1.Node {
	var controlPlane, workers []*corev1.Node
	for _, node := range nodes {
		if podinfo.IsControlPlane(node) {
			controlPlane = append(controlPlane, node)
		} else if node.Labels[corev1.LabelOSStable] == "linux" {
			workers = append(workers, node)
		}
	}
	if len(controlPlane) > 0 {
		return controlPlane
	}
	slices.SortFunc(workers, func(a, b *corev1.Node) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return workers[:min(len(workers), rescuersOnWorkers)]
}
