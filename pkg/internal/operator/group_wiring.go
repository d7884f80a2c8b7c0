package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
	groupinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

const (
	// groupBatchDelay gathers events into one sync, since each sync looks at every node.
	groupBatchDelay = 250 * time.Millisecond
	// podBatchDelay is longer, since pods never rest in a large cluster and PackLeft looks at all of them.
	podBatchDelay = time.Second

	groupQPS, groupBurst = 100, 200
)

// keepNodeGroups returns the leader's task for NodeAssignmentGroups. Call it before the caches start. Whatever goes
// wrong in the task is logged, and stops nothing else.
func keepNodeGroups(cluster *cluster, caches *caches, log events.Recorder) task {
	configMaps := caches.schedulers.Core().V1().ConfigMaps()
	c := &groupController{
		caches:  caches,
		ownPods: []cache.SharedIndexInformer{caches.operator.Core().V1().Pods().Informer(), caches.schedulers.Core().V1().Pods().Informer()},
		records: groupRecords{lister: configMaps.Lister().ConfigMaps(operand.Namespace)},
		metrics: &groupMetrics{samples: map[string][]prometheus.Metric{}},
	}
	return func(ctx context.Context) {
		if !cluster.platform.assignments {
			klog.InfoS("Node groups and pod rules are off, since not all of their CRDs are installed")
		} else if err := c.run(ctx, cluster, log); err != nil {
			klog.ErrorS(err, "Node groups are off")
		}
		<-ctx.Done()
	}
}

func (c *groupController) run(ctx context.Context, cluster *cluster, log events.Recorder) error {
	// Clients with rate limiters of their own, so that thousands of node writes do not hold up a rollout.
	config := *cluster.config
	config.QPS, config.Burst = groupQPS, groupBurst
	ours, err := versioned.NewForConfigAndClient(&config, cluster.httpClient)
	if err != nil {
		return fmt.Errorf("setting up the client: %w", err)
	}
	config.ContentType = runtime.ContentTypeProtobuf
	kube, err := kubernetes.NewForConfigAndClient(&config, cluster.httpClient)
	if err != nil {
		return fmt.Errorf("setting up the client: %w", err)
	}
	c.writer.client, c.records.client = kube.CoreV1().Nodes(), kube.CoreV1().ConfigMaps(operand.Namespace)
	c.allPods = newOnDemand(ctx, func() (cache.SharedIndexInformer, error) { return c.watchAllPods(kube) })

	// It is not among the caches, since the operator's readiness waits for those.
	groups := groupinformers.NewNodeAssignmentGroupInformer(ours, 0, nil)
	nodeInformer := c.caches.all.Core().V1().Nodes().Informer()
	f := factory.New().
		WithBareInformers(nodeInformer, c.ownPods[0], c.ownPods[1]).
		WithInformersQueueKeysFunc(keysBy(groupOfRecord), c.caches.schedulers.Core().V1().ConfigMaps().Informer())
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
	}, c.sync, log)

	allGroups := groups.GetStore().ListKeys
	vital := func(pod metav1.Object) bool { return isVital(pod.(*corev1.Pod)) }
	movesVitalPod := predicate.Funcs{CreateFunc: vital, DeleteFunc: vital, UpdateFunc: func(old, updated metav1.Object) bool {
		return vital(old) != vital(updated) || vital(old) && old.(*corev1.Pod).Spec.NodeName != updated.(*corev1.Pod).Spec.NodeName
	}}
	// A node counts towards a share before it has addresses, so every create passes.
	changesNode := predicate.Funcs{UpdateFunc: predicate.NodePredicate{Labels: true, Taints: true, Readiness: true, Allocatable: true}.Update}
	if err := errors.Join(
		c.wake(predicate.Filter(nodeInformer, changesNode), allGroups, groupBatchDelay),
		c.wake(predicate.Filter(c.ownPods[0], movesVitalPod), allGroups, groupBatchDelay),
		c.wake(predicate.Filter(c.ownPods[1], movesVitalPod), allGroups, groupBatchDelay),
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

func (c *groupController) watchAllPods(kube kubernetes.Interface) (cache.SharedIndexInformer, error) {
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
		c.wake(predicate.Filter(informer, changesLoad), c.allPods.currentUsers, podBatchDelay),
	)
}

// wake syncs some groups once for all the events that an informer has within a delay.
func (c *groupController) wake(informer factory.Informer, groups func() []string, delay time.Duration) error {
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
