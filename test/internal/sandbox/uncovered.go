package sandbox

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// UncoveredName names the Deployment that AddUncoveredWorkload creates.
const UncoveredName = "uncovered"

// ErrNoClaims says that the API server drops a pod's claims, as it does by default before Kubernetes 1.34.
var ErrNoClaims = errors.New("this cluster has no ResourceClaims, so every pod can be rehearsed")

// AddUncoveredWorkload creates a Deployment whose one pod no rehearsal can cover, because it claims a device in a cluster
// without a DeviceClass. The pod has a node, as it would if its driver had been removed after its start.
func AddUncoveredWorkload(ctx context.Context, kube kubernetes.Interface, namespace string, spec corev1.PodSpec, node string) error {
	app := labels.Set{"app": UncoveredName}
	spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimName: new("lost")}}
	created, err := kube.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: UncoveredName},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: app},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: spec},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if len(created.Spec.Template.Spec.ResourceClaims) == 0 {
		return ErrNoClaims
	}
	pods := kube.CoreV1().Pods(namespace)
	return Poll(ctx, func(ctx context.Context) error {
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: app.String()})
		if err != nil || len(list.Items) == 0 {
			return errors.Join(errors.New("the Deployment has no pod"), err)
		}
		return pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: list.Items[0].Name}, Target: corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{})
	})
}
