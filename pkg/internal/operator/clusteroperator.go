package operator

import (
	"context"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/openshift"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// clusterOperator tells the cluster-version operator how the operator and the primary are doing.
type clusterOperator struct {
	cluster *cluster
	caches  *caches
	configs *configController
	release string
}

// reportToOpenShift returns the task that keeps the ClusterOperator, which does nothing on other clusters.
func reportToOpenShift(cluster *cluster, caches *caches, configs *configController, log events.Recorder) task {
	informer := caches.openShift.clusterOperator.informer
	if informer == nil {
		return together()
	}
	c := &clusterOperator{cluster: cluster, caches: caches, configs: configs, release: configs.options.Release}
	ours := func(runtime.Object) []string { return []string{openshift.ClusterOperatorName} }
	inputs := factory.New().
		WithInformersQueueKeysFunc(ours, caches.configs().Informer(), caches.operator.Core().V1().Pods().Informer(), caches.schedulers.Core().V1().Pods().Informer()).
		WithBareInformers(append(caches.openShift.inputs(), caches.all.Core().V1().Nodes().Informer(), caches.schedulers.Core().V1().Secrets().Informer())...)
	status := reconcile.RegisterStatusHandler(inputs, "ClusterOperator", reconcile.Owner[*configv1.ClusterOperator, configv1.ClusterOperatorStatus]{
		Kind:     configv1.GroupVersion.WithKind("ClusterOperator"),
		Informer: informer,
		Client: func(string) reconcile.OwnerClient[*configv1.ClusterOperator] {
			return cluster.openShift.ConfigV1().ClusterOperators()
		},
		Status: func(co *configv1.ClusterOperator) *configv1.ClusterOperatorStatus { return &co.Status },
	}, c.status, log)

	prerequisites := factory.New().
		WithInformers(predicate.Filter(informer, predicate.CreateDeletePredicate{}), caches.configs().Informer(), caches.leaseNamespace.Core().V1().Namespaces().Informer()).
		WithPostStartHooks(func(_ context.Context, sync factory.SyncContext) error {
			sync.Queue().Add(factory.DefaultQueueKey) // Objects that are all absent send no event.
			return nil
		}).
		WithSync(c.createMissing).
		ToController("OpenShiftPrerequisites", log)
	return together(withWorkers(status, 1), withWorkers(prerequisites, 1))
}

func (c *clusterOperator) status(_ context.Context, co *configv1.ClusterOperator) (reconcile.Result[configv1.ClusterOperatorStatus], error) {
	seen := openshift.Seen{
		Stored:      co.Status,
		Release:     c.release,
		PrimaryPods: ofConfig[*corev1.Pod](c.caches.schedulers.Core().V1().Pods().Informer(), v1alpha1.PrimaryName),
	}
	seen.OperatorPods, _ = c.caches.operator.Core().V1().Pods().Lister().List(labels.Everything())
	if primary, err := c.caches.configs().Lister().Get(v1alpha1.PrimaryName); err == nil {
		seen.Primary = primary
		if revision, _ := c.configs.compile(primary); revision != nil {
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
func (c *clusterOperator) createMissing(ctx context.Context, _ factory.SyncContext) error {
	if _, found := c.caches.openShift.clusterOperator.get(); !found && c.release != "" {
		co := &configv1.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: openshift.ClusterOperatorName}}
		if _, err := c.cluster.openShift.ConfigV1().ClusterOperators().Create(ctx, co, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating the ClusterOperator: %w", err)
		}
	}

	namespace := c.caches.primaryLeaseName.Namespace
	_, missing := c.caches.leaseNamespace.Core().V1().Namespaces().Lister().Get(namespace)
	if primary, _ := c.caches.configs().Lister().Get(v1alpha1.PrimaryName); missing == nil || primary == nil || primary.Status.RequestedRevision == "" {
		return nil
	}
	// RBAC can limit creation to one name only if it comes as an apply.
	if _, err := c.cluster.kube.CoreV1().Namespaces().Apply(ctx, corev1apply.Namespace(namespace), metav1.ApplyOptions{FieldManager: operand.OperatorName}); err != nil {
		return fmt.Errorf("creating namespace %s for the primary's lease: %w", namespace, err)
	}
	return nil
}
