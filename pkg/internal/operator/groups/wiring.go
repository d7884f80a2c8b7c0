package groups

import (
	"context"
	"errors"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	groupinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

const (
	// batchDelay gathers events into one sync, since each sync looks at every node.
	batchDelay = 250 * time.Millisecond
	// podBatchDelay is longer, since pods never rest in a large cluster and PackLeft looks at all of them.
	podBatchDelay = time.Second

	// The limit is the groups' own, so that thousands of node writes do not hold up a rollout.
	qps, burst = 100, 200
)

// New must be called before the caches start.
func New(clients *cluster.Clients, caches *cluster.Caches, log events.Recorder) *Controller {
	return &Controller{
		clients: clients, caches: caches, log: log,
		ownPods: []cache.SharedIndexInformer{caches.OperatorPods.Informer(), caches.SchedulerPods.Informer()},
		records: records{lister: caches.Schedulers.Core().V1().ConfigMaps().Lister().ConfigMaps(names.Namespace)},
		metrics: &metrics{samples: map[string][]prometheus.Metric{}},
	}
}

// Run is for the leader. It returns when ctx has ended.
func (c *Controller) Run(ctx context.Context) {
	if err := c.run(ctx); err != nil {
		klog.ErrorS(err, "Node groups are off")
	}
	<-ctx.Done()
}

func (c *Controller) run(ctx context.Context) error {
	clients, err := c.clients.WithRateLimit(qps, burst)
	if err != nil {
		return err
	}
	kube, ours := clients.Kube, clients.Ours
	c.writer.client, c.records.client = kube.CoreV1().Nodes(), kube.CoreV1().ConfigMaps(names.Namespace)
	c.allPods = cluster.NewOnDemand(ctx, func() (cache.SharedIndexInformer, error) { return c.watchAllPods(kube) })

	// It is not among the caches, since the operator's readiness waits for those.
	groups := groupinformers.NewNodeAssignmentGroupInformer(ours, 0, nil)
	nodeInformer := c.caches.Nodes.Informer()
	f := factory.New().
		WithBareInformers(nodeInformer, c.ownPods[0], c.ownPods[1]).
		WithInformersQueueKeysFunc(cluster.KeysBy(groupOfRecord), c.caches.Schedulers.Core().V1().ConfigMaps().Informer())
	c.controller = reconcile.RegisterStatusHandler(f, "NodeGroups", reconcile.Owner[*nodeGroup, nodeGroupStatus]{
		Kind:     assignmentsv1alpha1.GroupVersion.WithKind("NodeAssignmentGroup"),
		Informer: groups,
		Client: func(string) reconcile.OwnerClient[*nodeGroup] {
			return ours.AssignmentsV1alpha1().NodeAssignmentGroups()
		},
		Status: func(group *nodeGroup) *nodeGroupStatus { return &group.Status },
		OnError: func(group *nodeGroup, status *nodeGroupStatus, err error) {
			*status = nodes.Failure(group, assignmentsv1alpha1.ReasonSyncFailed, err)
		},
		OnGone:           c.gone,
		Finalizer:        assignmentsv1alpha1.GroupFinalizer,
		FormerFinalizers: []string{assignmentsv1alpha1.PackLeftFinalizer},
	}, c.sync, c.log)

	allGroups := groups.GetStore().ListKeys
	vital := func(pod metav1.Object) bool { return isVital(pod.(*corev1.Pod)) }
	movesVitalPod := predicate.Funcs{CreateFunc: vital, DeleteFunc: vital, UpdateFunc: func(old, updated metav1.Object) bool {
		return vital(old) != vital(updated) || vital(old) && old.(*corev1.Pod).Spec.NodeName != updated.(*corev1.Pod).Spec.NodeName
	}}
	// A node counts towards a share before it has addresses, so every create passes.
	changesNode := predicate.Funcs{UpdateFunc: predicate.NodePredicate{Labels: true, Taints: true, Readiness: true, Allocatable: true}.Update}
	if err := errors.Join(
		c.wake(predicate.Filter(nodeInformer, changesNode), allGroups, batchDelay),
		c.wake(predicate.Filter(c.ownPods[0], movesVitalPod), allGroups, batchDelay),
		c.wake(predicate.Filter(c.ownPods[1], movesVitalPod), allGroups, batchDelay),
		legacyregistry.Registerer().Register(c.metrics),
	); err != nil {
		return err
	}
	go groups.RunWithContext(ctx)
	// The factory would end the process over a cache that does not fill, as when a permission is missing.
	if cache.WaitForCacheSync(ctx.Done(), groups.HasSynced) {
		c.controller.Run(ctx, 1)
	}
	return nil
}

func (c *Controller) watchAllPods(kube kubernetes.Interface) (cache.SharedIndexInformer, error) {
	informer := corev1informers.NewFilteredPodInformer(kube, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = "status.phase!=Succeeded,status.phase!=Failed"
	})
	summarize := func(object any) (any, error) {
		if pod, ok := object.(*corev1.Pod); ok {
			return nodes.Summarize(pod), nil
		}
		return object, nil
	}
	changesLoad := predicate.Funcs{
		CreateFunc: func(pod metav1.Object) bool { return pod.(*nodes.Pod).Counts() },
		UpdateFunc: func(old, updated metav1.Object) bool { return old.(*nodes.Pod).Differs(updated.(*nodes.Pod)) },
	}
	return informer, errors.Join(
		informer.SetTransform(summarize),
		c.wake(predicate.Filter(informer, changesLoad), c.allPods.Users, podBatchDelay),
	)
}

// wake syncs some groups once for all the events that an informer has within a delay.
func (c *Controller) wake(informer factory.Informer, groups func() []string, delay time.Duration) error {
	enqueue := func(any) {
		for _, name := range groups() {
			c.controller.EnqueueAfter(name, delay)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, UpdateFunc: func(_, updated any) { enqueue(updated) }, DeleteFunc: enqueue,
	})
	return err
}
