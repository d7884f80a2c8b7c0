package sandbox

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// UnreplayableName names the claim and the Deployment that AddUnreplayableWorkload creates.
const UnreplayableName = "unreplayable"

// AddUnreplayableWorkload creates a Deployment whose one pod no rehearsal can cover, because its claim is bound to
// a volume that does not exist. The pod has a node, as it would if the volume had been lost after its start.
func AddUnreplayableWorkload(ctx context.Context, kube kubernetes.Interface, namespace string, spec corev1.PodSpec, node string) error {
	app := labels.Set{"app": UnreplayableName}
	spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: UnreplayableName},
	}}}
	_, claimErr := kube.CoreV1().PersistentVolumeClaims(namespace).Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: UnreplayableName, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: "lost", AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})
	_, err := kube.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: UnreplayableName},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: app},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: spec},
		},
	}, metav1.CreateOptions{})
	if err := errors.Join(claimErr, err); err != nil {
		return err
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
