package inpod

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/explain"
)

// Verb is the command that the pod's own container runs.
const Verb = "rehearse"

// graceSeconds is not 0, which would remove the pod from the API while it runs. A kubelet can then take that for a
// resize, and one without cgroupsPerQOS crashes on any resize.
const graceSeconds = 1

// Pod returns the pod, which mounts Secret. Its schedulers outlive the rehearsal, so the caller must delete it.
func (j Job) Pod() *corev1.Pod {
	revision := j.Schedulers[len(j.Schedulers)-1].Revision
	last := revision.Template.DeepCopy()
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: j.meta(), Spec: corev1.PodSpec{
		ServiceAccountName:            names.RehearsalAccount,
		AutomountServiceAccountToken:  ptr.To(false),
		EnableServiceLinks:            ptr.To(false),
		ImagePullSecrets:              j.pullSecrets(),
		SecurityContext:               last.Spec.SecurityContext,
		PriorityClassName:             names.CanaryPriorityClass,
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: ptr.To[int64](graceSeconds),
		ActiveDeadlineSeconds:         ptr.To(int64(j.deadline().Seconds())),
	}}
	pod.Annotations = last.Annotations
	place(&pod.Spec, revision)
	if j.SelfPlaced {
		pod.Spec.SchedulerName = names.Binder
	}
	// A kubelet starts containers in order, and a scheduler that finds nobody listening backs off for a second.
	j.addServer(&pod.Spec, last.Spec.Containers[0].SecurityContext)
	for n, described := range j.descriptions() {
		if !described.Guest {
			j.addScheduler(&pod.Spec, n)
		}
	}
	return pod
}

// Started returns objects that stand for the pod and the Secret of a job that has started. Neither can start one.
func Started(name string) (*corev1.Pod, *corev1.Secret) {
	j := Job{Name: name}
	return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: j.meta()}, j.secret(nil)
}

func (j Job) addServer(pod *corev1.PodSpec, security *corev1.SecurityContext) {
	j.addContainer(pod, serverAppetite, corev1.Container{
		Name: Container, Image: j.Image, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{names.OperatorName}, Args: []string{Verb}, SecurityContext: security,
	})
	mount(pod, "files", filesDir, j.files(Container, scriptFile))
	mount(pod, "token", "/var/run/secrets/kubernetes.io/serviceaccount", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: corev1.ServiceAccountTokenKey}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: corev1.ServiceAccountRootCAKey, Path: corev1.ServiceAccountRootCAKey}},
			}},
		},
	}})
}

func (j Job) addScheduler(pod *corev1.PodSpec, n int) {
	scheduler, name := j.Schedulers[n], SchedulerContainer(n)
	serving := scheduler.Revision.Container().DeepCopy()
	args := append([]string{"--config=" + path.Join(filesDir, configFile), "--secure-port=0"}, scheduler.Revision.FeatureFlags()...)
	if n == 0 && j.logsScores() {
		args = append(args, explain.ScoreLogFlag)
	}
	j.addContainer(pod, schedulerAppetite, corev1.Container{
		Name: name, Image: serving.Image, ImagePullPolicy: serving.ImagePullPolicy, Command: serving.Command,
		Args: args, SecurityContext: serving.SecurityContext,
	})
	mount(pod, "files", filesDir, j.files(name, configFile, kubeconfigFile))
	mount(pod, "tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	for i, secret := range scheduler.Revision.SecretMounts(cmp.Or(scheduler.Config, j.Config)) {
		source := &corev1.SecretVolumeSource{SecretName: secret.Original}
		if scheduler.Stored {
			source.SecretName = secret.Copy
		}
		mount(pod, fmt.Sprintf("secret-%d", i), secret.Dir, corev1.VolumeSource{Secret: source})
	}
}

func (j Job) addContainer(pod *corev1.PodSpec, needs appetite, container corev1.Container) {
	j.Size.fit(&container, needs)
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	pod.Containers = append(pod.Containers, container)
}

// mount gives the latest container a volume of its own.
func mount(pod *corev1.PodSpec, name, dir string, source corev1.VolumeSource) {
	container := &pod.Containers[len(pod.Containers)-1]
	name = container.Name + "-" + name
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: source.EmptyDir == nil})
}

func (j Job) files(container string, files ...string) corev1.VolumeSource {
	source := &corev1.SecretVolumeSource{SecretName: j.Name}
	for _, file := range files {
		source.Items = append(source.Items, corev1.KeyToPath{Key: secretKey(container, file), Path: file})
	}
	return corev1.VolumeSource{Secret: source}
}

func (j Job) pullSecrets() (secrets []corev1.LocalObjectReference) {
	all := slices.Clone(j.PullSecrets)
	for _, scheduler := range j.Schedulers {
		for _, secret := range scheduler.Revision.Template.Spec.ImagePullSecrets {
			all = append(all, secret.Name)
		}
	}
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		secrets = append(secrets, corev1.LocalObjectReference{Name: name})
	}
	return secrets
}
