// Package configs runs one scheduler for each KubeSchedulerOperatorConfig, and checks edits as they are saved.
// What it does is decided in package rollout.
package configs

import (
	"context"
	"slices"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/message"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

const workers = 4

var configKind = v1alpha1.GroupVersion.WithKind(names.ConfigKind)

type (
	config       = v1alpha1.KubeSchedulerOperatorConfig
	configStatus = v1alpha1.KubeSchedulerOperatorConfigStatus
)

// Hold says whether a config must keep its finalizer for another feature's sake, and if so when to ask again.
// Zero is at its next change.
type Hold func(*config) (held bool, recheck time.Duration)

// Controller is the only writer of the configs' status.
type Controller struct {
	controller *reconcile.Controller
	kube       kubernetes.Interface
	caches     *cluster.Caches
	compiler   Compiler
	recorder   record.EventRecorder
	metrics    *metrics
	holds      []Hold
	// leadingSince and waiting are set before any worker starts.
	leadingSince time.Time
	waiting      *cluster.OnDemand

	revisions revisionStore
	claims    claims
	unserved  *cache.Expiring
	steps     *cache.Expiring
	activity  *activity
	sizes     sizes
}

// New must be called before the caches start.
func New(clients *cluster.Clients, compiler Compiler, recorder record.EventRecorder, log events.Recorder) *Controller {
	caches := compiler.Caches
	c := &Controller{
		kube: clients.Kube, caches: caches, compiler: compiler, recorder: recorder, unserved: cache.NewExpiring(), steps: cache.NewExpiring(),
		revisions: revisionStore{byConfig: map[string]remembered{}},
		metrics:   newMetrics(caches.AllConfigs), activity: newActivity(clients.Kube, caches.SchedulerPods.Lister().Pods(names.Namespace)),
	}

	primary := func(runtime.Object) []string { return []string{v1alpha1.PrimaryName} }
	leadChanged := predicate.Funcs{UpdateFunc: leadChanged}
	inputs := factory.New().
		WithInformersQueueKeysFunc(cluster.KeysBy(cluster.ConfigKeys), caches.SchedulerPods.Informer(),
			predicate.Filter(caches.Schedulers.Apps().V1().ReplicaSets().Informer(), predicate.CreateDeletePredicate{})).
		WithInformersQueueKeysFunc(cluster.KeysBy(cluster.LeaseKeys), predicate.Filter(caches.Schedulers.Coordination().V1().Leases().Informer(), leadChanged)).
		WithInformersQueueKeysFunc(cluster.KeysBy(c.mounting), caches.Schedulers.Core().V1().Secrets().Informer()).
		WithInformersQueueKeysFunc(c.allKeys, predicate.Filter(caches.Nodes.Informer(), predicate.NodePredicate{Labels: true, Taints: true, Readiness: true, Allocatable: true})).
		WithInformersQueueKeysFunc(c.allKeys, caches.OpenShift.Settings()...)
	for _, leases := range caches.StockLeases() {
		inputs.WithInformersQueueKeysFunc(primary, predicate.Filter(leases, leadChanged))
	}

	c.controller = reconcile.RegisterGeneratingHandler(inputs, "Configs", reconcile.Owner[*config, configStatus]{
		Kind:     configKind,
		Informer: caches.Configs.Informer(),
		Client: func(string) reconcile.OwnerClient[*config] {
			return clients.Ours.KubeSchedulerV1alpha1().KubeSchedulerOperatorConfigs()
		},
		Status:    func(config *config) *configStatus { return &config.Status },
		OnError:   reportError,
		OnWritten: c.announce,
		OnGone:    c.forget,
		Finalizer: v1alpha1.GroupName + "/cleanup",
		Inherit:   true,
	}, childKinds(clients.Kube, caches), c.sync, log)
	return c
}

// AddHold must be called before Run.
func (c *Controller) AddHold(hold Hold) { c.holds = append(c.holds, hold) }

// Run is for the leader. It returns when ctx has ended.
func (c *Controller) Run(ctx context.Context) {
	c.leadingSince, c.waiting = time.Now(), c.newWaitingPods(ctx)
	c.followRules()
	go c.activity.run(ctx)
	c.controller.Run(ctx, workers)
}

// SyncAll is for a change that no informer shows.
func (c *Controller) SyncAll() {
	for _, key := range c.allKeys(nil) {
		c.controller.Enqueue(key)
	}
}

func (c *Controller) sync(ctx context.Context, config *config) (reconcile.Children, reconcile.Result[configStatus], error) {
	seen, corrupt := c.observe(ctx, config)
	plan := c.claims.decide(c.caches, seen, time.Now())

	c.revisions.keep(config, seen, plan)
	c.activity.want(config.Name, plan.WatchActivity)
	result := reconcile.Result[configStatus]{Status: plan.Status, Hold: plan.Hold, RequeueAfter: plan.RequeueAfter}
	for _, hold := range c.holds {
		if held, recheck := hold(config); held {
			result.Hold, result.RequeueAfter = true, sooner(result.RequeueAfter, recheck)
		}
	}
	if plan.Untouched {
		return reconcile.Children{Keep: true}, result, nil
	}
	if err := c.act(ctx, seen, plan); err != nil {
		// These only make things quicker or tidier, so they must not hold up a rollback.
		klog.ErrorS(err, "Trying again shortly", "config", config.Name)
		result.RequeueAfter = sooner(result.RequeueAfter, time.Second)
	}
	children, err := childrenOf(seen, plan, c.compiler.Defaults.ImagePullSecrets, c.rehearsalSize(ctx, seen, plan))
	children.Optional = append(children.Optional, c.rescuers(seen, plan)...)
	if plan.Identity && !c.compiler.Platform.KubeSystemClosed {
		children.Optional = append(children.Optional, operand.Builder{Config: config}.AuthenticationReader())
	}
	// An immutable ConfigMap can only be mended by being pruned, and made anew in the next sync.
	children.Required, children.Optional = slices.DeleteFunc(children.Required, corrupt), slices.DeleteFunc(children.Optional, corrupt)
	return children, result, err
}

// sooner takes zero for never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func reportError(config *config, status *configStatus, err error) {
	rollout.SetCondition(status, message.SyncFailed(err), metav1.Now().Rfc3339Copy())
	status.TaskSummary = rollout.Condition(status, v1alpha1.ConditionDegraded).Message
	klog.V(2).InfoS("Sync failed", "config", config.Name, "err", err)
}

// forget drops what is remembered of a config that is gone.
func (c *Controller) forget(_ context.Context, name string) error {
	c.activity.want(name, false)
	c.waiting.Release(name)
	c.claims.forget(name)
	c.metrics.forget(name)
	c.revisions.forget(name)
	return nil
}

func (c *Controller) allKeys(runtime.Object) []string {
	return c.caches.Configs.Informer().GetStore().ListKeys()
}

// mounting returns the configs whose pods would mount a Secret.
func (c *Controller) mounting(secret metav1.Object) []string {
	var keys []string
	for _, config := range c.caches.AllConfigs() {
		if slices.Contains(config.Spec.SecretMounts, secret.GetName()) || secret.GetName() == names.ServingCertName(config.Name) ||
			secret.GetName() == names.SchedulersCertName {
			keys = append(keys, config.Name)
		}
	}
	return keys
}

// leadChanged drops the renewals of a lease, which come every second, unless one follows its expiry.
func leadChanged(oldObject, newObject metav1.Object) bool {
	old, updated := oldObject.(*coordinationv1.Lease).Spec, newObject.(*coordinationv1.Lease).Spec
	if !ptr.Equal(old.HolderIdentity, updated.HolderIdentity) || old.RenewTime == nil || updated.RenewTime == nil {
		return true
	}
	return time.Since(old.RenewTime.Time) >= time.Duration(ptr.Deref(old.LeaseDurationSeconds, 0))*time.Second
}
