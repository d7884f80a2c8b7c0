package install

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
)

// BootstrapPod returns a static pod that runs a rescuer with a kubeconfig of its node.
func BootstrapPod(image, kubeconfig string) *corev1.Pod {
	const name, mounted = "kube-scheduler-bootstrap", "/etc/kubernetes/scheduler.conf"
	container := operand.RescuerContainer(image, "--network-pods", "--kubeconfig="+mounted)
	container.VolumeMounts = []corev1.VolumeMount{{Name: "kubeconfig", MountPath: mounted, ReadOnly: true}}
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			// There is no pod network yet, and only root may read the kubeconfig.
			HostNetwork:       true,
			SecurityContext:   &corev1.PodSecurityContext{RunAsUser: new(int64(0)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
			PriorityClassName: "system-node-critical",
			Priority:          new(int32(2_000_001_000)), // The kubelet resolves no class.
			Containers:        []corev1.Container{container},
			Volumes: []corev1.Volume{{Name: "kubeconfig", VolumeSource: corev1.VolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: kubeconfig, Type: new(corev1.HostPathFile)},
			}}},
		},
	}
}
