// Package envrecord keeps the record of the operator's environment, which only the commands read. It has a queue
// of its own, so that a write that fails holds up nothing else.
package envrecord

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

// retryPeriod stands in for the queue's backoff, which grows to a quarter of an hour while the namespace is missing.
const retryPeriod = 10 * time.Second

// Recorder is the controller.
type Recorder struct {
	controller factory.Controller
	queue      factory.SyncContext
	client     corev1client.ConfigMapInterface
	lister     corev1listers.ConfigMapNamespaceLister
	current    func() revisions.Environment
}

// New must be called before the caches start.
func New(kube kubernetes.Interface, caches *cluster.Caches, current func() revisions.Environment, log events.Recorder) *Recorder {
	const name = "EnvironmentRecord"
	configMaps := caches.Schedulers.Core().V1().ConfigMaps()
	r := &Recorder{
		queue:   factory.NewSyncContext(name, log),
		client:  kube.CoreV1().ConfigMaps(names.Namespace),
		lister:  configMaps.Lister().ConfigMaps(names.Namespace),
		current: current,
	}
	isRecord := cluster.KeysBy(func(configMap metav1.Object) []string {
		if configMap.GetName() != environment.ConfigMapName {
			return nil
		}
		return []string{factory.DefaultQueueKey}
	})
	r.controller = factory.New().
		WithSyncContext(r.queue).
		WithInformersQueueKeysFunc(isRecord, configMaps.Informer()).
		WithInformers(predicate.Filter(caches.Nodes.Informer(), predicate.NodePredicate{Labels: true, Taints: true})).
		WithInformers(caches.OpenShift.Settings()...).
		WithBareInformers(caches.OperatorPods.Informer()).
		WithSync(r.sync).
		ToController(name, log)
	return r
}

// Run is for the leader. It returns when ctx has ended.
func (r *Recorder) Run(ctx context.Context) {
	r.Sync()
	r.controller.Run(ctx, 1)
}

// Sync is for a change that no informer shows.
func (r *Recorder) Sync() { r.queue.Queue().Add(factory.DefaultQueueKey) }

func (r *Recorder) sync(ctx context.Context, sync factory.SyncContext) error {
	err := r.write(ctx)
	if err == nil {
		return nil
	}
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		klog.ErrorS(err, "Could not record the environment for the commands; schedulers are not affected")
	}
	sync.Queue().AddAfter(factory.DefaultQueueKey, retryPeriod)
	return nil
}

func (r *Recorder) write(ctx context.Context) error {
	data, err := environment.Encode(r.current())
	if err != nil {
		return err
	}
	stored, err := r.lister.Get(environment.ConfigMapName)
	switch {
	case apierrors.IsNotFound(err):
		_, err = r.client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: environment.ConfigMapName}, Data: data}, metav1.CreateOptions{})
	case err != nil, maps.Equal(stored.Data, data):
	case ptr.Deref(stored.Immutable, false):
		err = r.client.Delete(ctx, stored.Name, *metav1.NewPreconditionDeleteOptions(string(stored.UID)))
	default:
		stored = stored.DeepCopy()
		stored.Data, stored.BinaryData = data, nil
		_, err = r.client.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}
