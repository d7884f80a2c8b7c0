package reconcile_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// noteType is the condition that holds a note, in kinds whose status has no free text.
const noteType = "Noted"

type typedClient[T reconcile.Object] interface {
	reconcile.OwnerClient[T]
	reconcile.ChildClient[T]
}

// kind is what the scenarios need to know of a kind. It is both the owner and the child in them.
type kind[T reconcile.Object, S any] struct {
	name, resource string
	namespace      string
	client         func(c corev1client.CoreV1Interface, namespace string) typedClient[T]
	// object returns a valid one without metadata.
	object func() T
	status func(T) *S
	// note points to free text in a status, making room for it if need be.
	note func(*S) *string
	// drift edits the content, and drifted detects that edit. Both are nil where the content is immutable.
	drift    func(T)
	drifted  func(T) bool
	preserve func(want, live T)
	// finalize does what the controller manager would for a terminating object, beyond removing finalizers.
	finalize func(ctx context.Context, c corev1client.CoreV1Interface, obj T) error
}

func first[E any](list *[]E, initial E) *E {
	if len(*list) == 0 {
		*list = []E{initial}
	}
	return &(*list)[0]
}

func TestHandlers(t *testing.T) {
	config := sandbox.New(t, sandbox.Options{}).Config
	size := func() corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	}

	for _, k := range []interface {
		run(*testing.T, *rest.Config)
	}{
		kind[*corev1.Namespace, corev1.NamespaceStatus]{
			name: "Namespace", resource: "namespaces",
			client: func(c corev1client.CoreV1Interface, _ string) typedClient[*corev1.Namespace] { return c.Namespaces() },
			object: func() *corev1.Namespace { return &corev1.Namespace{} },
			status: func(o *corev1.Namespace) *corev1.NamespaceStatus { return &o.Status },
			note: func(s *corev1.NamespaceStatus) *string {
				return &first(&s.Conditions, corev1.NamespaceCondition{Type: noteType, Status: corev1.ConditionTrue}).Message
			},
			finalize: func(ctx context.Context, c corev1client.CoreV1Interface, o *corev1.Namespace) error {
				o.Spec.Finalizers = nil
				_, err := c.Namespaces().Finalize(ctx, o, metav1.UpdateOptions{})
				return err
			},
		},
		kind[*corev1.Node, corev1.NodeStatus]{
			name: "Node", resource: "nodes",
			client:  func(c corev1client.CoreV1Interface, _ string) typedClient[*corev1.Node] { return c.Nodes() },
			object:  func() *corev1.Node { return &corev1.Node{} },
			status:  func(o *corev1.Node) *corev1.NodeStatus { return &o.Status },
			note:    func(s *corev1.NodeStatus) *string { return &s.NodeInfo.OSImage },
			drift:   func(o *corev1.Node) { o.Spec.Unschedulable = true },
			drifted: func(o *corev1.Node) bool { return o.Spec.Unschedulable },
		},
		kind[*corev1.Pod, corev1.PodStatus]{
			name: "Pod", resource: "pods", namespace: metav1.NamespaceDefault,
			client: func(c corev1client.CoreV1Interface, ns string) typedClient[*corev1.Pod] { return c.Pods(ns) },
			object: func() *corev1.Pod {
				return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "wanted"}}}}
			},
			status:  func(o *corev1.Pod) *corev1.PodStatus { return &o.Status },
			note:    func(s *corev1.PodStatus) *string { return &s.Message },
			drift:   func(o *corev1.Pod) { o.Spec.Containers[0].Image = "edited" },
			drifted: func(o *corev1.Pod) bool { return o.Spec.Containers[0].Image != "wanted" },
			// What admission adds to a pod cannot be taken away again.
			preserve: func(want, live *corev1.Pod) {
				image := want.Spec.Containers[0].Image
				want.Spec = *live.Spec.DeepCopy()
				want.Spec.Containers[0].Image = image
			},
		},
		kind[*corev1.Service, corev1.ServiceStatus]{
			name: "Service", resource: "services", namespace: metav1.NamespaceDefault,
			client: func(c corev1client.CoreV1Interface, ns string) typedClient[*corev1.Service] { return c.Services(ns) },
			object: func() *corev1.Service {
				return &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "wanted", Port: 80}}}}
			},
			status: func(o *corev1.Service) *corev1.ServiceStatus { return &o.Status },
			note: func(s *corev1.ServiceStatus) *string {
				return &first(&s.Conditions, metav1.Condition{
					Type: noteType, Status: metav1.ConditionTrue, Reason: noteType, LastTransitionTime: metav1.Unix(1, 0),
				}).Message
			},
			drift: func(o *corev1.Service) {
				o.Spec.Ports = append(o.Spec.Ports, corev1.ServicePort{Name: "added", Port: 81})
			},
			drifted: func(o *corev1.Service) bool { return len(o.Spec.Ports) != 1 },
		},
		kind[*corev1.PersistentVolume, corev1.PersistentVolumeStatus]{
			name: "PersistentVolume", resource: "persistentvolumes",
			client: func(c corev1client.CoreV1Interface, _ string) typedClient[*corev1.PersistentVolume] {
				return c.PersistentVolumes()
			},
			object: func() *corev1.PersistentVolume {
				return &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
					Capacity:               size(),
					AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
					PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
				}}
			},
			status:  func(o *corev1.PersistentVolume) *corev1.PersistentVolumeStatus { return &o.Status },
			note:    func(s *corev1.PersistentVolumeStatus) *string { return &s.Message },
			drift:   func(o *corev1.PersistentVolume) { o.Spec.AccessModes = append(o.Spec.AccessModes, corev1.ReadOnlyMany) },
			drifted: func(o *corev1.PersistentVolume) bool { return len(o.Spec.AccessModes) != 1 },
		},
		kind[*corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimStatus]{
			name: "PersistentVolumeClaim", resource: "persistentvolumeclaims", namespace: metav1.NamespaceDefault,
			client: func(c corev1client.CoreV1Interface, ns string) typedClient[*corev1.PersistentVolumeClaim] {
				return c.PersistentVolumeClaims(ns)
			},
			object: func() *corev1.PersistentVolumeClaim {
				return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
					AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
					Resources:   corev1.VolumeResourceRequirements{Requests: size()},
				}}
			},
			status: func(o *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaimStatus { return &o.Status },
			note: func(s *corev1.PersistentVolumeClaimStatus) *string {
				return &first(&s.Conditions, corev1.PersistentVolumeClaimCondition{Type: noteType, Status: corev1.ConditionTrue}).Message
			},
		},
	} {
		k.run(t, config)
	}
}
