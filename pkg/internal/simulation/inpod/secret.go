package inpod

import (
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
)

// Each container finds its own files of the Secret in filesDir.
const (
	filesDir       = "/etc/rehearsal"
	scriptFile     = "job.json"
	configFile     = "config.yaml"
	kubeconfigFile = "kubeconfig"
)

func secretKey(container, file string) string { return container + "." + file }

// Secret returns the files of all the pod's containers.
func (j Job) Secret() (*corev1.Secret, error) {
	script, err := j.encodeScript()
	if err != nil {
		return nil, fmt.Errorf("encoding the job: %w", err)
	}
	data, size := map[string][]byte{secretKey(Container, scriptFile): script}, len(script)
	descriptions, file := j.descriptions(), func(n int) string { return j.Schedulers[n].Revision.Config }
	for n, described := range descriptions {
		if described.Guest {
			continue
		}
		config, err := described.Config(file(n), simulation.GuestConfig(descriptions, n, file), scheduler.Connection{
			Credentials: j.Credentials, N: n, Address: j.address(), KubeconfigPath: path.Join(filesDir, kubeconfigFile),
		})
		if err != nil {
			return nil, fmt.Errorf("writing the file of %s: %w", described.Label, err)
		}
		kubeconfig, err := j.Credentials.Kubeconfig(n, j.address())
		if err != nil {
			return nil, fmt.Errorf("writing the kubeconfig of %s: %w", described.Label, err)
		}
		data[secretKey(SchedulerContainer(n), configFile)] = []byte(config)
		data[secretKey(SchedulerContainer(n), kubeconfigFile)] = kubeconfig
		size += len(config) + len(kubeconfig)
	}
	if size > corev1.MaxSecretSize {
		return nil, fmt.Errorf("the schedulers' files and the objects to add take %d KiB, and a Secret holds at most %d", size>>10, corev1.MaxSecretSize>>10)
	}
	return j.secret(data), nil
}

func (j Job) secret(data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: j.meta(),
		Type: corev1.SecretTypeOpaque, Immutable: ptr.To(true), Data: data,
	}
}

// meta lacks the config's label, by which the operator would take the object for one of the config's.
func (j Job) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: names.Namespace, Name: j.Name, Labels: map[string]string{names.RoleLabel: string(names.RoleRehearsal)}}
}
