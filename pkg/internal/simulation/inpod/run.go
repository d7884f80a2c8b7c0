package inpod

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const writeLimit = 30 * time.Second

// Run is for a command. It creates the pod and the Secret, waits for the report, and deletes both however it ends.
func (j Job) Run(ctx context.Context, client corev1client.CoreV1Interface) (*report.Report, error) {
	pod := j.Pod()
	secret, err := j.Secret()
	if err != nil {
		return nil, err
	}
	if err := j.checkSecrets(ctx, client, pod); err != nil {
		return nil, err
	}
	pods, secrets := client.Pods(names.Namespace), client.Secrets(names.Namespace)

	// A request that is given up may still take effect, after the deletion.
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeLimit)
	defer cancel()
	// The API server warns of the old control-plane label in the pod's affinity, which is not the user's doing.
	created := &corev1.Pod{}
	if err := client.RESTClient().Post().Namespace(names.Namespace).Resource("pods").Body(pod).
		WarningHandlerWithContext(rest.NoWarnings{}).Do(writing).Into(created); err != nil {
		return nil, fmt.Errorf("creating the rehearsal's pod: %w", err)
	}
	defer j.remove(ctx, "pod", pods.Delete)
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: created.Name, UID: created.UID}}
	if _, err := secrets.Create(writing, secret, metav1.CreateOptions{}); err != nil {
		return nil, fmt.Errorf("creating the rehearsal's Secret: %w", err)
	}
	defer j.remove(ctx, "secret", secrets.Delete)
	result, err := follower{job: j, pods: pods, since: time.Now()}.await(ctx)
	if err != nil || !j.logsScores() {
		return result, err
	}
	log, err := pods.GetLogs(j.Name, &corev1.PodLogOptions{Container: SchedulerContainer(0)}).DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the scheduler's log: %w", err)
	}
	_, err = j.Explain.Scores.Write(log)
	return result, err
}

// checkSecrets finds what a pod's status would not show: a kubelet waits in silence for a missing Secret.
func (j Job) checkSecrets(ctx context.Context, client corev1client.CoreV1Interface, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil || volume.Secret.SecretName == j.Name {
			continue
		}
		err := client.RESTClient().Get().Namespace(names.Namespace).Resource("secrets").Name(volume.Secret.SecretName).
			SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("a scheduler mounts the Secret %s, which the namespace %s does not have", volume.Secret.SecretName, names.Namespace)
		}
	}
	return ctx.Err()
}

func (j Job) remove(ctx context.Context, kind string, remove func(context.Context, string, metav1.DeleteOptions) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeLimit)
	defer cancel()
	if err := remove(ctx, j.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) && j.Warn != nil {
		j.Warn(fmt.Errorf("the rehearsal's %s is left behind: %w; run: kubectl delete %[1]s --namespace %[3]s %[4]s", kind, err, names.Namespace, j.Name))
	}
}
