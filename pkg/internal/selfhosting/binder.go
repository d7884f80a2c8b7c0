// Package selfhosting schedules the schedulers. Its two controllers bind our own pods and keep them apart; the packages
// below it find the node, and carry on without the operator.
package selfhosting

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
	"k8s.io/client-go/kubernetes"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/selfhosting/rescue"
)

// bindAfter leaves a scheduler two seconds, and one more because a pod's creation time is truncated.
const bindAfter = 3 * time.Second

type binder struct {
	kube     kubernetes.Interface
	caches   *cluster.Caches
	recorder record.EventRecorder
	pods     map[string]corev1listers.PodLister
}

// NewBinder binds those of our own pods that no scheduler has bound in time, and at once those that name it as their
// scheduler. It must be called before the caches start.
func NewBinder(kube kubernetes.Interface, caches *cluster.Caches, recorder record.EventRecorder, log events.Recorder) factory.Controller {
	b := &binder{kube: kube, caches: caches, recorder: recorder, pods: map[string]corev1listers.PodLister{
		names.Namespace: caches.SchedulerPods.Lister(), names.OperatorNamespace: caches.OperatorPods.Lister(),
	}}
	stuck := cluster.KeysBy(func(pod metav1.Object) []string {
		if !rescue.Stuck(pod.(*corev1.Pod)) {
			return nil
		}
		return []string{cache.MetaObjectToName(pod).String()}
	})
	return factory.New().
		WithInformersQueueKeysFunc(stuck, caches.SchedulerPods.Informer(), caches.OperatorPods.Informer()).
		WithBareInformers(caches.Nodes.Informer(), caches.Configs.Informer()).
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
	age, ours := time.Since(pod.CreationTimestamp.Time), pod.Spec.SchedulerName == names.Binder
	if age < bindAfter && !ours {
		sync.Queue().AddAfter(sync.QueueKey(), bindAfter-age)
		return nil
	}
	// Room comes free without an event, so a pod that stays stuck is tried again, ever less often.
	sync.Queue().AddAfter(sync.QueueKey(), min(max(age/2, time.Second), 30*time.Second))

	config, err := b.caches.Configs.Lister().Get(names.ConfigOf(pod))
	if err == nil && !ours && config.Spec.ManagementState == operatorv1alpha1.Unmanaged {
		return nil
	}
	node, err := rescue.Bind(ctx, b.kube, pod, b.caches.AllNodes())
	switch {
	case errors.Is(err, rescue.ErrNoNode), apierrors.IsConflict(err), apierrors.IsNotFound(err):
		klog.V(2).InfoS("Did not bind a pod", "pod", name, "err", err)
		return nil
	case err != nil:
		return err
	}
	klog.InfoS("Bound a pod that no scheduler took", "pod", name, "node", node)
	if config != nil && !ours {
		b.recorder.Eventf(config, corev1.EventTypeNormal, "PodBound", "No scheduler took pod %s, so the operator bound it to node %s.", pod.Name, node)
	}
	return nil
}
