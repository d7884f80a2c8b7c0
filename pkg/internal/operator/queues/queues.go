// Package queues runs the visibility API on one replica: the index of pending pods, the routes, and the APIService.
package queues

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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	visibilityv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/visibility"
)

// withdrawalRecheck is how often a config that waits for the APIService to go looks again.
const withdrawalRecheck = 500 * time.Millisecond

// Queues is the API's life cycle. An APIService that nobody answers blocks the deletion of every namespace, so it
// comes last and goes first: the index, and the config that enabled it, both outlast it.
//
// The routes are always installed, so discovery never depends on the index.
type Queues struct {
	scheme      *runtime.Scheme
	caches      *cluster.Caches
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

// New caches no pod yet.
func New(kube kubernetes.Interface, caches *cluster.Caches, log events.Recorder) *Queues {
	return &Queues{
		scheme: newScheme(), caches: caches, log: log,
		unboundPods: cache.NewListWatchFromClient(kube.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.OneTermEqualSelector("spec.nodeName", "")),
	}
}

// Serve adds the routes and the APIService to a replica's server.
func (q *Queues) Serve(server *serving.Server) error {
	if err := server.InstallAPIGroup(q.apiGroup()); err != nil {
		return fmt.Errorf("installing the visibility API: %w", err)
	}
	q.apiService = server.Register(serving.Registration{
		Kind: apiregistrationv1.SchemeGroupVersion.WithKind("APIService"),
		Name: visibilityv1alpha1.GroupVersion.Version + "." + visibilityv1alpha1.GroupName,
		Want: q.wantAPIService,
	})
	return nil
}

// Index implements [visibility.Source].
func (q *Queues) Index() *visibility.Index {
	if feed := q.feed.Load(); feed != nil && feed.store.HasSynced() {
		return feed.index
	}
	return nil
}

// Served implements [visibility.Source].
func (q *Queues) Served() map[string]string {
	served := map[string]string{}
	for _, config := range q.caches.AllConfigs() {
		for _, profile := range config.Status.Profiles {
			served[profile] = config.Name
		}
	}
	return served
}

func enablesQueues(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	return config.Spec.PendingWorkloadsAPI == v1alpha1.PendingWorkloadsAPIEnabled && !rollout.RemovalAsked(config)
}

func (q *Queues) enabled() bool { return slices.ContainsFunc(q.caches.AllConfigs(), enablesQueues) }

// wantAPIService keeps one that exists while a new leader's index fills, since other replicas may be answering.
func (q *Queues) wantAPIService(target serving.Target) runtime.Object {
	if !q.enabled() || q.Index() == nil && q.apiService.Absent() {
		return nil
	}
	return target.APIService(visibilityv1alpha1.GroupVersion)
}

// Hold keeps a config's finalizer for as long as its deletion could leave the APIService behind, because the
// operator may be uninstalled as soon as the configs are gone.
func (q *Queues) Hold(config *v1alpha1.KubeSchedulerOperatorConfig) (held bool, recheck time.Duration) {
	if enablesQueues(config) {
		return true, 0
	}
	return len(config.Finalizers) > 0 && !q.apiService.Absent() && !q.enabled(), withdrawalRecheck
}

// Run starts and stops the index until ctx ends.
func (q *Queues) Run(ctx context.Context) {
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
	factory.New().WithInformers(q.caches.Configs.Informer(), q.apiService.Informer).WithSync(sync).ToController("Queues", q.log).Run(ctx, 1)
}

func (q *Queues) startFeed(ctx context.Context) *podFeed {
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
