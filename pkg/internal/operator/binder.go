package operator

import (
	"context"
	"errors"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rescue"
)

// bindAfter leaves a scheduler two seconds, and one more because a pod's creation time is truncated.
const bindAfter = 3 * time.Second

// binder schedules the schedulers: it binds those of our own pods that no scheduler has bound in time.
type binder struct {
	cluster  *cluster
	caches   *caches
	recorder record.EventRecorder
	pods     map[string]corev1listers.PodLister
}

func newBinder(cluster *cluster, caches *caches, recorder record.EventRecorder, log events.Recorder) factory.Controller {
	schedulers, operators := caches.schedulers.Core().V1().Pods(), caches.operator.Core().V1().Pods()
	b := &binder{cluster: cluster, caches: caches, recorder: recorder, pods: map[string]corev1listers.PodLister{
		operand.Namespace: schedulers.Lister(), operand.OperatorNamespace: operators.Lister(),
	}}
	stuck := keysBy(func(pod metav1.Object) []string {
		if !rescue.Stuck(pod.(*corev1.Pod)) {
			return nil
		}
		return []string{cache.MetaObjectToName(pod).String()}
	})
	return factory.New().
		WithInformersQueueKeysFunc(stuck, schedulers.Informer(), operators.Informer()).
		WithBareInformers(caches.all.Core().V1().Nodes().Informer(), caches.configs().Informer()).
		WithSync(b.sync).
		ToController("Binder", log)
}

func (b *binder) sync(ctx context.Context, sync factory.SyncContext) error {
	name, err := cache.ParseObjectName(sync.QueueKey())
	if err != nil {
		return err
	}
	pod, err := b.pods[name.Namespace].Pods(name.Namespace).Get(name.Name)
	if apierrors.IsNotFound(err) || !rescue.Stuck(pod) {
		return nil
	}
	age := time.Since(pod.CreationTimestamp.Time)
	if age < bindAfter {
		sync.Queue().AddAfter(sync.QueueKey(), bindAfter-age)
		return nil
	}
	// Room comes free without an event, so a pod that stays stuck is tried again, ever less often.
	sync.Queue().AddAfter(sync.QueueKey(), min(age/2, 30*time.Second))

	config, err := b.caches.configs().Lister().Get(operand.ConfigOf(pod))
	if err == nil && config.Spec.ManagementState == operatorv1alpha1.Unmanaged {
		return nil
	}
	node, err := rescue.Bind(ctx, b.cluster.kube.CoreV1(), pod, b.caches.nodes())
	switch {
	case errors.Is(err, rescue.ErrNoNode), apierrors.IsConflict(err), apierrors.IsNotFound(err):
		klog.V(2).InfoS("Did not bind a pod", "pod", name, "err", err)
		return nil
	case err != nil:
		return err
	}
	klog.InfoS("Bound a pod that no scheduler took", "pod", name, "node", node)
	if config != nil {
		b.recorder.Eventf(config, corev1.EventTypeNormal, "PodBound", "No scheduler took pod %s, so the operator bound it to node %s.", pod.Name, node)
	}
	return nil
}
