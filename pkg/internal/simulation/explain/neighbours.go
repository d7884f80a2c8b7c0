package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// repelling returns the pods that keep the pod off some nodes by anti-affinity, be it its own or theirs.
func (q *inquiry) repelling(nodes []string) (found []*cluster.Pod) {
	domains := sets.New[[2]string]()
	for _, name := range nodes {
		for key, value := range q.Node(name).Labels {
			domains.Insert([2]string{key, value})
		}
	}
	for _, n := range q.Nodes {
		repels := func(owner, other *corev1.Pod) bool {
			return slices.ContainsFunc(requiredAntiAffinity(owner), func(term corev1.PodAffinityTerm) bool {
				value, has := n.Labels[term.TopologyKey]
				return has && domains.Has([2]string{term.TopologyKey, value}) && q.selects(term, owner.Namespace, other)
			})
		}
		for _, p := range n.Pods {
			if neighbour := q.Spec(p); repels(q.spec, neighbour) || repels(neighbour, q.spec) {
				found = append(found, p)
			}
		}
	}
	return found
}

func requiredAntiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// selects takes a term of a pod in a namespace. The API server has merged its label keys into its selector.
func (q *inquiry) selects(term corev1.PodAffinityTerm, namespace string, pod *corev1.Pod) bool {
	match := func(selector *metav1.LabelSelector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && parsed.Matches(set)
	}
	switch {
	case !match(term.LabelSelector, pod.Labels):
		return false
	case len(term.Namespaces) == 0 && term.NamespaceSelector == nil:
		return pod.Namespace == namespace
	default:
		return slices.Contains(term.Namespaces, pod.Namespace) || match(term.NamespaceSelector, q.NamespaceLabels(pod.Namespace))
	}
}
