package visibility

import (
	"cmp"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// entry is what the index keeps of a pod. Only blocks and slots ever change.
type entry struct {
	blocks [scopes]*block
	slots  [scopes]uint16

	priority  int32
	gated     bool
	created   time.Time
	name      string
	namespace unique.Handle[string]
	scheduler unique.Handle[string]
	cause     unique.Handle[cause]
	owners    []owner
}

// newEntry returns nil for a pod that is not listed.
func newEntry(pod *corev1.Pod) *entry {
	if !pending(pod) || isProbe(pod) {
		return nil
	}
	why := causeOf(pod)
	why.message = wording.Truncate(why.message, maxMessageBytes)
	e := &entry{
		priority:  ptr.Deref(pod.Spec.Priority, 0),
		gated:     why.state == v1alpha1.StateGated,
		created:   pod.CreationTimestamp.Time,
		name:      pod.Name,
		namespace: unique.Make(pod.Namespace),
		scheduler: unique.Make(podinfo.QueueName(cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName))),
		cause:     unique.Make(why),
	}
	for _, reference := range keptOwners(pod.OwnerReferences) {
		e.owners = append(e.owners, newOwner(reference))
	}
	return e
}

// trim returns a pod of which newEntry makes the same, with the identity that a Reflector needs.
func trim(pod *corev1.Pod) *corev1.Pod {
	trimmed := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:              pod.Name,
			Namespace:         pod.Namespace,
			UID:               pod.UID,
			ResourceVersion:   pod.ResourceVersion,
			CreationTimestamp: pod.CreationTimestamp,
			DeletionTimestamp: pod.DeletionTimestamp,
			OwnerReferences:   keptOwners(pod.OwnerReferences),
		},
		Spec: corev1.PodSpec{
			NodeName:        pod.Spec.NodeName,
			SchedulerName:   podinfo.QueueName(pod.Spec.SchedulerName),
			Priority:        pod.Spec.Priority,
			SchedulingGates: pod.Spec.SchedulingGates,
		},
		Status: corev1.PodStatus{
			Phase:             pod.Status.Phase,
			NominatedNodeName: pod.Status.NominatedNodeName,
			Conditions:        pod.Status.Conditions,
		},
	}
	if isProbe(pod) {
		trimmed.Labels = pod.Labels
	}
	return trimmed
}

func pending(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// isProbe checks the namespace too, because anyone can set the label on a pod of their own.
func isProbe(pod *corev1.Pod) bool {
	return pod.Namespace == names.Namespace && pod.Labels[names.RoleLabel] == string(names.RoleProbe)
}

// compareTiers orders the runs of a queue within which pods are ordered by age.
func compareTiers(a, b *entry) int {
	switch {
	case a.gated == b.gated:
		return cmp.Compare(b.priority, a.priority)
	case a.gated:
		return 1
	default:
		return -1
	}
}

// compareEntries is the documented rank.
func compareEntries(a, b *entry) int {
	if order := cmp.Or(compareTiers(a, b), a.created.Compare(b.created)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.namespace.Value(), b.namespace.Value()), strings.Compare(a.name, b.name))
}

func (e *entry) key() types.NamespacedName {
	return types.NamespacedName{Namespace: e.namespace.Value(), Name: e.name}
}

func (e *entry) objectMeta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: e.name, Namespace: e.namespace.Value(), CreationTimestamp: metav1.NewTime(e.created)}
	for _, o := range e.owners {
		meta.OwnerReferences = append(meta.OwnerReferences, o.reference())
	}
	return meta
}
