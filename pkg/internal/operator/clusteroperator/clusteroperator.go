// Package clusteroperator tells OpenShift's cluster-version operator how the operator and the primary are doing.
// What it says is decided in package openshift.
package clusteroperator

import (
	"context"
	"fmt"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/configs"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/openshift"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// Controller keeps the ClusterOperator, the operator's second replica, and what the primary needs of a release.
type Controller struct {
	clients  *cluster.Clients
	caches   *cluster.Caches
	compiler configs.Compiler
	release  string

	reporter, creator, doubler factory.Controller
}

// New is only for OpenShift, and must be called before the caches start.
func New(clients *cluster.Clients, compiler configs.Compiler, log events.Recorder) *Controller {
	caches := compiler.Caches
	c := &Controller{clients: clients, caches: caches, compiler: compiler, release: compiler.Defaults.Release}
	informer := caches.OpenShift.ClusterOperator.Informer
	ours := func(runtime.Object) []string { return []string{openshift.ClusterOperatorName} }
	inputs := factory.New().
		WithInformersQueueKeysFunc(ours, caches.Configs.Informer(), caches.OperatorPods.Informer(), caches.SchedulerPods.Informer()).
		WithInformersQueueKeysFunc(ours, caches.OpenShift.Settings()...).
		WithBareInformers(append(caches.StockLeases(), caches.Nodes.Informer(), caches.Schedulers.Core().V1().Secrets().Informer())...)
	c.reporter = reconcile.RegisterStatusHandler(inputs, "ClusterOperator", reconcile.Owner[*configv1.ClusterOperator, configv1.ClusterOperatorStatus]{
		Kind:     configv1.GroupVersion.WithKind("ClusterOperator"),
		Informer: informer,
		Client: func(string) reconcile.OwnerClient[*configv1.ClusterOperator] {
			return clients.OpenShift.ClusterOperators()
		},
		Status: func(co *configv1.ClusterOperator) *configv1.ClusterOperatorStatus { return &co.Status },
	}, c.status, log)

	c.creator = factory.New().
		WithInformers(predicate.Filter(informer, predicate.CreateDeletePredicate{}), caches.Configs.Informer(), caches.LeaseNamespace.Informer()).
		WithPostStartHooks(func(_ context.Context, syncContext factory.SyncContext) error {
			syncContext.Queue().Add(factory.DefaultQueueKey) // Objects that are all absent send no event.
			return nil
		}).
		WithSync(c.createMissing).
		ToController("OpenShiftPrerequisites", log)

	c.doubler = factory.New().
		WithInformers(
			predicate.Filter(caches.OperatorPods.Informer(), predicate.CreateDeletePredicate{}),
			predicate.Filter(caches.Nodes.Informer(), predicate.NodePredicate{Labels: true})).
		WithSync(c.keepSecond).
		ToController("SecondReplica", log)
	return c
}

// Run is for the leader. It returns when ctx has ended.
func (c *Controller) Run(ctx context.Context) {
	var all sync.WaitGroup
	for _, controller := range []factory.Controller{c.reporter, c.creator, c.doubler} {
		all.Go(func() { controller.Run(ctx, 1) })
	}
	all.Wait()
}

func (c *Controller) status(_ context.Context, co *configv1.ClusterOperator) (reconcile.Result[configv1.ClusterOperatorStatus], error) {
	seen := openshift.Seen{
		Stored:       co.Status,
		Release:      c.release,
		PrimaryPods:  c.caches.PodsOf(v1alpha1.PrimaryName),
		OperatorPods: cluster.All(c.caches.OperatorPods.Lister()),
	}
	_, seen.StockOperator = c.caches.OpenShift.StockOperator.Get()
	anyPrimary := &v1alpha1.KubeSchedulerOperatorConfig{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PrimaryName}}
	for _, lease := range []*coordinationv1.Lease{c.caches.LeaseOf(v1alpha1.PrimaryName), c.caches.RivalLease()} {
		seen.OtherLeader = seen.OtherLeader || rollout.OtherLeader(anyPrimary, lease, time.Now()) != ""
	}
	if primary, err := c.caches.Configs.Lister().Get(v1alpha1.PrimaryName); err == nil {
		seen.Primary = primary
		if revision, _ := c.compiler.Compile(primary); revision != nil {
			seen.Requested = revision.ID
		}
	}
	status, waiting := openshift.Status(seen, time.Now())
	result := reconcile.Result[configv1.ClusterOperatorStatus]{Status: status}
	if waiting {
		result.RequeueAfter = 5 * time.Second
	}
	return result, nil
}

// createMissing restores a payload's ClusterOperator, and creates the namespace of the primary's lease in a
// release that lacks the stock operator. Neither is ever deleted.
func (c *Controller) createMissing(ctx context.Context, _ factory.SyncContext) error {
	if _, found := c.caches.OpenShift.ClusterOperator.Get(); !found && c.release != "" {
		co := &configv1.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: openshift.ClusterOperatorName}}
		if _, err := c.clients.OpenShift.ClusterOperators().Create(ctx, co, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating the ClusterOperator: %w", err)
		}
	}

	namespace := c.caches.PrimaryLeaseName.Namespace
	_, missing := c.caches.LeaseNamespace.Lister().Get(namespace)
	if primary, _ := c.caches.Configs.Lister().Get(v1alpha1.PrimaryName); missing == nil || primary == nil || primary.Status.RequestedRevision == "" {
		return nil
	}
	// RBAC can limit creation to one name only if it comes as an apply.
	if _, err := c.clients.Kube.CoreV1().Namespaces().Apply(ctx, corev1apply.Namespace(namespace), metav1.ApplyOptions{FieldManager: names.OperatorName}); err != nil {
		return fmt.Errorf("creating namespace %s for the primary's lease: %w", namespace, err)
	}
	return nil
}
