package cluster

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

// inject stands in for other people's webhooks, which cannot be called. It gives a new pod whatever the workload's newest
// pod has beyond its own template and the admission that is known here.
func (c *Cluster) inject(pod *corev1.Pod, w *Workload) {
	seen, expected := decodePod(w.sibling.source), decodePod(w.siblingTemplate)
	// A pod's generation counts the changes to its spec, such as a resize, which a new pod does not have.
	resized := seen.Generation > 1 && (len(expected.Spec.SchedulingGates) == 0 || seen.Generation > 2) || len(seen.Status.ContainerStatuses) > 0
	resubmit(seen, w.Kind == DaemonSet)
	c.admission.admit(expected)
	c.today.admit(expected)

	spec, has, had := &pod.Spec, &seen.Spec, &expected.Spec
	pod.Labels, pod.Annotations = withExtra(pod.Labels, seen.Labels, expected.Labels), withExtra(pod.Annotations, seen.Annotations, expected.Annotations)
	delete(pod.Annotations, v1alpha1.AppliedRulesAnnotation)
	if w.Updated {
		delete(pod.Labels, appsv1.ControllerRevisionHashLabelKey)
	}
	pod.Status.ResourceClaimStatuses = seen.Status.ResourceClaimStatuses
	spec.InitContainers = withContainers(spec.InitContainers, has.InitContainers, had.InitContainers, resized)
	spec.Containers = withContainers(spec.Containers, has.Containers, had.Containers, resized)
	spec.Volumes = appendMissing(spec.Volumes, has.Volumes, had.Volumes, func(volume corev1.Volume) string { return volume.Name })
	spec.ResourceClaims = appendMissing(spec.ResourceClaims, has.ResourceClaims, had.ResourceClaims, func(claim corev1.PodResourceClaim) string { return claim.Name })
	take(&spec.Overhead, has.Overhead, had.Overhead)
	take(&spec.OS, has.OS, had.OS)
	take(&spec.TopologySpreadConstraints, has.TopologySpreadConstraints, had.TopologySpreadConstraints)
	if has.Priority != nil && (has.PriorityClassName != had.PriorityClassName || spec.Priority == nil) {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = has.PriorityClassName, has.Priority, has.PreemptionPolicy
	}

	// Rules that have changed since would be taken for a webhook.
	applied := seen.Annotations[v1alpha1.AppliedRulesAnnotation]
	if applied != "" && applied != expected.Annotations[v1alpha1.AppliedRulesAnnotation] && c.today.known {
		return
	}
	if applied == "" && expected.Annotations[v1alpha1.AppliedRulesAnnotation] != "" {
		expected = decodePod(w.siblingTemplate)
		c.admission.admit(expected)
		had = &expected.Spec
	}
	spec.NodeSelector = withExtra(spec.NodeSelector, has.NodeSelector, had.NodeSelector)
	spec.Tolerations = appendMissing(spec.Tolerations, has.Tolerations, had.Tolerations, tolerationKey)
	take(&spec.SchedulerName, has.SchedulerName, had.SchedulerName)
	if w.Kind != DaemonSet {
		take(&spec.Affinity, has.Affinity, had.Affinity)
	}
}

// take sets a field to the one that was seen, if that is not the expected one.
func take[T any](field *T, seen, expected T) {
	var unset T
	if !equality.Semantic.DeepEqual(seen, expected) && !equality.Semantic.DeepEqual(seen, unset) {
		*field = seen
	}
}

func withExtra(own, seen, expected map[string]string) map[string]string {
	extra := maps.Clone(seen)
	maps.DeleteFunc(extra, func(key, value string) bool {
		had, found := expected[key]
		return found && had == value
	})
	return union(own, extra)
}

func withContainers(own, seen, expected []corev1.Container, resized bool) []corev1.Container {
	for _, container := range seen {
		named := func(other corev1.Container) bool { return other.Name == container.Name }
		switch i, j := slices.IndexFunc(own, named), slices.IndexFunc(expected, named); {
		case i < 0 && j < 0:
			own = append(own, container)
		case i >= 0 && j >= 0 && !resized && equality.Semantic.DeepEqual(own[i].Resources, expected[j].Resources):
			own[i].Resources = container.Resources
		}
	}
	return own
}
