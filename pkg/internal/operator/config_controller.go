package operator

import (
	"context"
	"slices"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

type (
	config       = v1alpha1.KubeSchedulerOperatorConfig
	configStatus = v1alpha1.KubeSchedulerOperatorConfigStatus
)

// configController runs one scheduler for each config. It is the only writer of their status.
type configController struct {
	controller *reconcile.Controller
	cluster    *cluster
	caches     *caches
	options    Options
	recorder   record.EventRecorder
	metrics    *metrics

	revisions revisionStore
	claims    claims
	stranded  strandedAnswers
	activity  *activity
	// queues is nil in an operator that has no server.
	queues *queues
}

func newConfigController(cluster *cluster, caches *caches, options Options, recorder record.EventRecorder, log events.Recorder) *configController {
	c := &configController{cluster: cluster, caches: caches, options: options, recorder: recorder, activity: newActivity(cluster.kube)}
	c.metrics = newMetrics(caches.configs().Lister())

	primary := func(runtime.Object) []string { return []string{v1alpha1.PrimaryName} }
	leadChanged := predicate.Funcs{UpdateFunc: leadChanged}
	inputs := factory.New().
		WithInformersQueueKeysFunc(keysBy(configKeys), caches.schedulers.Core().V1().Pods().Informer(),
			predicate.Filter(caches.schedulers.Apps().V1().ReplicaSets().Informer(), predicate.CreatePredicate{})).
		WithInformersQueueKeysFunc(keysBy(leaseKeys), predicate.Filter(caches.schedulers.Coordination().V1().Leases().Informer(), leadChanged)).
		WithInformersQueueKeysFunc(primary, predicate.Filter(caches.primaryLease.Coordination().V1().Leases().Informer(), leadChanged)).
		WithInformersQueueKeysFunc(keysBy(c.mounting), caches.schedulers.Core().V1().Secrets().Informer()).
		WithInformersQueueKeysFunc(c.allKeys, predicate.Filter(caches.all.Core().V1().Nodes().Informer(), predicate.NodePredicate{Labels: true, Taints: true})).
		WithInformersQueueKeysFunc(c.allKeys, caches.openShift.inputs()...).
		WithInformersQueueKeysFunc(c.forget, predicate.Filter(caches.configs().Informer(), predicate.CreateDeletePredicate{}))

	c.controller = reconcile.RegisterGeneratingHandler(inputs, "Configs", reconcile.Owner[*config, configStatus]{
		Kind:     v1alpha1.GroupVersion.WithKind(operand.ConfigKind),
		Informer: caches.configs().Informer(),
		Client: func(string) reconcile.OwnerClient[*config] {
			return cluster.ours.KubeSchedulerV1alpha1().KubeSchedulerOperatorConfigs()
		},
		Status:    func(config *config) *configStatus { return &config.Status },
		OnError:   reportError,
		OnWritten: c.announce,
		Finalizer: v1alpha1.GroupName + "/cleanup",
	}, childKinds(cluster.kube, caches), c.sync, log)
	return c
}

func (c *configController) sync(ctx context.Context, config *config) (reconcile.Children, reconcile.Result[configStatus], error) {
	seen, corrupt := c.observe(ctx, config)
	plan := c.claims.decide(c.caches, seen, time.Now())

	c.revisions.keep(config, seen, plan)
	c.activity.want(config.Name, plan.WatchActivity)
	result := reconcile.Result[configStatus]{Status: plan.Status, Hold: plan.Hold, RequeueAfter: plan.RequeueAfter}
	if c.queues != nil {
		c.queues.hold(config, &result)
	}
	if plan.Untouched {
		return reconcile.Children{Keep: true}, result, nil
	}
	if err := c.act(ctx, seen, plan); err != nil {
		// These only make things quicker or tidier, so they must not hold up a rollback.
		klog.ErrorS(err, "Trying again shortly", "config", config.Name)
		if result.RequeueAfter == 0 || result.RequeueAfter > time.Second {
			result.RequeueAfter = time.Second
		}
	}
	children, err := childrenOf(seen, plan)
	// An immutable ConfigMap can only be mended by being pruned, and made anew in the next sync.
	children.Required, children.Optional = slices.DeleteFunc(children.Required, corrupt), slices.DeleteFunc(children.Optional, corrupt)
	return children, result, err
}

func reportError(config *config, status *configStatus, err error) {
	rollout.SetCondition(status, rollout.SyncFailed(err), metav1.Now().Rfc3339Copy())
	status.TaskSummary = rollout.Condition(status, v1alpha1.ConditionDegraded).Message
	klog.V(2).InfoS("Sync failed", "config", config.Name, "err", err)
}

func keysBy(keys func(metav1.Object) []string) factory.ObjectQueueKeysFunc {
	return func(object runtime.Object) []string { return keys(object.(metav1.Object)) }
}

func (c *configController) allKeys(runtime.Object) []string {
	return c.caches.configs().Informer().GetStore().ListKeys()
}

func (c *configController) enqueueAll() {
	for _, key := range c.allKeys(nil) {
		c.controller.Enqueue(key)
	}
}

// mounting returns the configs whose pods would mount a Secret.
func (c *configController) mounting(secret metav1.Object) []string {
	configs, _ := c.caches.configs().Lister().List(labels.Everything())
	var keys []string
	for _, config := range configs {
		if slices.Contains(config.Spec.SecretMounts, secret.GetName()) || secret.GetName() == operand.ServingCertName(config.Name) {
			keys = append(keys, config.Name)
		}
	}
	return keys
}

// forget drops what is remembered of a config that is gone. It wakes nobody.
func (c *configController) forget(object runtime.Object) []string {
	gone := object.(*config)
	current, err := c.caches.configs().Lister().Get(gone.Name)
	if err != nil {
		c.activity.want(gone.Name, false)
		c.metrics.forget(gone.Name)
	}
	if err != nil || current.UID != gone.UID {
		c.revisions.forget(gone)
	}
	return nil
}

// leadChanged drops the renewals of a lease, which come every second, unless one follows its expiry.
func leadChanged(oldObject, newObject metav1.Object) bool {
	old, updated := oldObject.(*coordinationv1.Lease).Spec, newObject.(*coordinationv1.Lease).Spec
	if !ptr.Equal(old.HolderIdentity, updated.HolderIdentity) || old.RenewTime == nil || updated.RenewTime == nil {
		return true
	}
	return time.Since(old.RenewTime.Time) >= time.Duration(ptr.Deref(old.LeaseDurationSeconds, 0))*time.Second
}
