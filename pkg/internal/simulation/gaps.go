package simulation

import (
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// census notes where a snapshot's objects refer to others that it lacks.
type census struct {
	absentNodes sets.Set[string]
	// empty are the controllers that should have pods, and have none so far.
	empty sets.Set[string]
	// orphans has, for each controller that is missing, a stand-in with the labels that all its pods share.
	orphans map[string]*metav1.ObjectMeta
	kinds   map[string]string
}

func (c *census) notePod(pod *corev1.Pod, owners owners) {
	name, controller := podinfo.OwnerOf(pod), podinfo.Controller(pod)
	c.empty.Delete(name)
	if controller == nil || owners.known.Has(name) {
		return
	}
	if c.orphans[name] == nil {
		c.orphans[name] = &metav1.ObjectMeta{Namespace: pod.Namespace, Name: controller.Name, UID: controller.UID, ResourceVersion: "1", Labels: maps.Clone(pod.Labels)}
		c.kinds[name] = controller.Kind
	}
	maps.DeleteFunc(c.orphans[name].Labels, func(key, value string) bool { return pod.Labels[key] != value })
}

// rebuild serves the missing controllers, through whose selectors a default spread constraint finds a pod's siblings.
func (c *census) rebuild(w *world) error {
	for name, meta := range c.orphans {
		selector, resource := &metav1.LabelSelector{MatchLabels: meta.Labels}, replicaSetResource
		var object runtime.Object
		switch c.kinds[name] {
		case "ReplicaSet":
			object = &appsv1.ReplicaSet{ObjectMeta: *meta, Spec: appsv1.ReplicaSetSpec{Selector: selector}}
		case "StatefulSet":
			object, resource = &appsv1.StatefulSet{ObjectMeta: *meta, Spec: appsv1.StatefulSetSpec{Selector: selector}}, appsv1.SchemeGroupVersion.WithResource("statefulsets")
		case "ReplicationController":
			object, resource = &corev1.ReplicationController{ObjectMeta: *meta, Spec: corev1.ReplicationControllerSpec{Selector: meta.Labels}}, corev1.SchemeGroupVersion.WithResource("replicationcontrollers")
		default:
			continue
		}
		if err := (&changes{world: w}).serve(resource, object); err != nil {
			return err
		}
	}
	return nil
}

func (c *census) nodeGaps() []string {
	return gapOf(c.absentNodes, "It has pods on node %s, but not that node.")
}

func (c *census) podGaps() []string {
	return gapOf(c.empty, "It has %s, which should have pods, but none of them.")
}

func gapOf(names sets.Set[string], format string) []string {
	if len(names) == 0 {
		return nil
	}
	gap := fmt.Sprintf(format, sets.List(names)[0])
	if len(names) > 1 {
		gap += fmt.Sprintf(" The same holds for %d more.", len(names)-1)
	}
	return []string{gap}
}
