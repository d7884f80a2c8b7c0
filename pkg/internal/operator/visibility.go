package operator

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	visibilityv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	configinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/visibility"
)

// withdrawalRecheck is how often a config that waits for the APIService to go looks again.
const withdrawalRecheck = 500 * time.Millisecond

// queues runs the visibility API on one replica. An APIService that nobody answers blocks the deletion of every
// namespace, so it comes last and goes first: the index, and the config that enabled it, both outlast it.
//
// The routes are always installed, so discovery never depends on the index.
type queues struct {
	configs     configinformers.KubeSchedulerOperatorConfigInformer
	unboundPods cache.ListerWatcher
	apiService  serving.Registered
	log         events.Recorder

	// feed is nil while no pod is watched.
	feed atomic.Pointer[podFeed]
}

// podFeed is one run of the index. It has no informer, whose cache would hold each pod a second time.
type podFeed struct {
	index *visibility.Index
	store *visibility.Store
	stop  context.CancelFunc
}

func serveQueues(server *serving.Server, api visibilityAPI, cluster *cluster, caches *caches, log events.Recorder) (*queues, error) {
	q := &queues{
		configs: caches.configs(),
		unboundPods: cache.NewListWatchFromClient(cluster.kube.CoreV1().RESTClient(), "pods", metav1.NamespaceAll,
			fields.OneTermEqualSelector("spec.nodeName", "")),
		log: log,
	}
	if err := server.InstallAPIGroup(api.group(q)); err != nil {
		return nil, fmt.Errorf("installing the visibility API: %w", err)
	}
	q.apiService = server.Register(serving.Registration{
		Kind: apiregistrationv1.SchemeGroupVersion.WithKind("APIService"),
		Name: visibilityv1alpha1.GroupVersion.Version + "." + visibilityv1alpha1.GroupName,
		Want: q.wantAPIService,
	})
	return q, nil
}

// Index implements [visibility.Source].
func (q *queues) Index() *visibility.Index {
	if feed := q.feed.Load(); feed != nil && feed.store.HasSynced() {
		return feed.index
	}
	return nil
}

// Served implements [visibility.Source].
func (q *queues) Served() map[string]string {
	served := map[string]string{}
	for _, config := range q.allConfigs() {
		for _, profile := range config.Status.Profiles {
			served[profile] = config.Name
		}
	}
	return served
}

func (q *queues) allConfigs() []*config {
	configs, _ := q.configs.Lister().List(labels.Everything()) // A lister's List cannot fail.
	return configs
}

func enablesQueues(config *config) bool {
	return config.Spec.PendingWorkloadsAPI == v1alpha1.PendingWorkloadsAPIEnabled && !rollout.RemovalAsked(config)
}

func (q *queues) enabled() bool { return slices.ContainsFunc(q.allConfigs(), enablesQueues) }

// wantAPIService keeps one that exists while a new leader's index fills, since other replicas may be answering.
func (q *queues) wantAPIService(target serving.Target) runtime.Object {
	if !q.enabled() || q.Index() == nil && q.apiService.Absent() {
		return nil
	}
	return target.APIService(visibilityv1alpha1.GroupVersion)
}

// hold keeps a config's finalizer for as long as its deletion could leave the APIService behind, because the
// operator may be uninstalled as soon as the configs are gone.
func (q *queues) hold(config *config, result *reconcile.Result[configStatus]) {
	switch {
	case enablesQueues(config):
		result.Hold = true
	case len(config.Finalizers) > 0 && !q.apiService.Absent() && !q.enabled():
		result.Hold = true
		if result.RequeueAfter == 0 || result.RequeueAfter > withdrawalRecheck {
			result.RequeueAfter = withdrawalRecheck
		}
	}
}

// run starts and stops the index until ctx ends.
func (q *queues) run(ctx context.Context) {
	sync := func(context.Context, factory.SyncContext) error {
		switch feed, enabled := q.feed.Load(), q.enabled(); {
		case feed == nil && enabled:
			klog.InfoS("Indexing pending pods")
			q.feed.Store(q.startFeed(ctx))
		case feed != nil && !enabled && q.apiService.Absent():
			klog.InfoS("Dropping the index of pending pods")
			q.feed.Store(nil)
			feed.stop()
		}
		q.apiService.Wake()
		return nil
	}
	factory.New().WithInformers(q.configs.Informer(), q.apiService.Informer).WithSync(sync).ToController("Queues", q.log).Run(ctx, 1)
}

func (q *queues) startFeed(ctx context.Context) *podFeed {
	ctx, stop := context.WithCancel(ctx)
	index := visibility.NewIndex()
	store := visibility.NewStore(index)
	go cache.NewNamedReflector("pending pods", q.unboundPods, &corev1.Pod{}, store, 0).RunWithContext(ctx)
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), store.HasSynced) {
			q.apiService.Wake()
		}
	}()
	return &podFeed{index: index, store: store, stop: stop}
}
