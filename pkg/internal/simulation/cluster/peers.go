package cluster

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// census counts the pods at the start by each of their labels, and all of a namespace's under the empty one.
type census map[labelIn]int

type labelIn struct{ namespace, key, value string }

func (c census) count(pod *corev1.Pod) {
	c[labelIn{namespace: pod.Namespace}]++
	for key, value := range pod.Labels {
		c[labelIn{pod.Namespace, key, value}]++
	}
}

// noteSelector takes that of one of a workload's controllers. A scheduler reads those of three kinds, and a Deployment's is
// part of its ReplicaSets'.
func (w *Workload) noteSelector(kind string, selector *metav1.LabelSelector) {
	required := map[string]string{}
	if selector != nil && (kind == "ReplicaSet" || kind == "StatefulSet" || kind == "ReplicationController" || kind == "Deployment") {
		maps.Copy(required, selector.MatchLabels)
	}
	if w.selected != nil {
		maps.DeleteFunc(required, func(key, value string) bool {
			earlier, has := w.selected[key]
			return !has || earlier != value
		})
	}
	w.selected = required
}

// Peers bounds how many of the pods at the start a spread constraint counts for a pod of a workload.
func (c *Cluster) Peers(w *Workload, pod *corev1.Pod) int {
	peers := c.census[labelIn{namespace: w.Namespace}]
	if len(pod.Spec.TopologySpreadConstraints) > 0 || w.Added {
		return peers
	}
	for key, value := range w.selected {
		peers = min(peers, c.census[labelIn{w.Namespace, key, value}])
	}
	return peers
}
