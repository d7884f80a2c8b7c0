package operator

import (
	"context"
	"maps"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/environment"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
)

// recordRetry stands in for the queue's backoff, which grows to a quarter of an hour while the namespace is missing.
const recordRetry = 10 * time.Second

// environmentRecord keeps the record of the operator's environment, which only the commands read. It has a queue of its own, so that
// a write that fails holds up nothing else. It must be called before the caches start; wake is for a change that no informer shows.
func environmentRecord(kube kubernetes.Interface, caches *cluster.Caches, current func() revisions.Environment, log events.Recorder) (run task, wake func()) {
	const name = "EnvironmentRecord"
	configMaps, queue := caches.Schedulers.Core().V1().ConfigMaps(), factory.NewSyncContext(name, log)
	client, lister := kube.CoreV1().ConfigMaps(names.Namespace), configMaps.Lister().ConfigMaps(names.Namespace)
	sync := func(ctx context.Context, _ factory.SyncContext) error {
		if err := writeRecord(ctx, client, lister, current()); err != nil {
			if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
				klog.ErrorS(err, "Could not record the environment for the commands; schedulers are not affected")
			}
			queue.Queue().AddAfter(factory.DefaultQueueKey, recordRetry)
		}
		return nil
	}
	isRecord := cluster.KeysBy(func(configMap metav1.Object) []string {
		if configMap.GetName() != environment.ConfigMapName {
			return nil
		}
		return []string{factory.DefaultQueueKey}
	})
	controller := factory.New().
		WithSyncContext(queue).
		WithInformersQueueKeysFunc(isRecord, configMaps.Informer()).
		WithInformers(predicate.Filter(caches.Nodes.Informer(), predicate.NodePredicate{Labels: true, Taints: true})).
		WithInformers(caches.OpenShift.Settings()...).
		WithBareInformers(caches.OperatorPods.Informer()).
		WithSync(sync).
		ToController(name, log)
	wake = func() { queue.Queue().Add(factory.DefaultQueueKey) }
	wake() // A record that is absent sends no event.
	return oneWorker(controller), wake
}

func writeRecord(ctx context.Context, client corev1client.ConfigMapInterface, lister corev1listers.ConfigMapNamespaceLister, current revisions.Environment) error {
	data, err := environment.Encode(current)
	if err != nil {
		return err
	}
	stored, err := lister.Get(environment.ConfigMapName)
	switch {
	case apierrors.IsNotFound(err):
		_, err = client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: environment.ConfigMapName}, Data: data}, metav1.CreateOptions{})
	case err != nil, maps.Equal(stored.Data, data):
	case ptr.Deref(stored.Immutable, false):
		err = client.Delete(ctx, stored.Name, *metav1.NewPreconditionDeleteOptions(string(stored.UID)))
	default:
		stored = stored.DeepCopy()
		stored.Data, stored.BinaryData = data, nil
		_, err = client.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}
