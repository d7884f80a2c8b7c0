package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/openshift/library-go/pkg/controller/factory"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions"
	configinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Caches are what every replica watches. None holds the pods of the whole cluster. An informer runs only if it
// was asked for before Start.
type Caches struct {
	// Ours has the operator's own kinds.
	Ours externalversions.SharedInformerFactory
	// Schedulers covers the schedulers' namespace.
	Schedulers informers.SharedInformerFactory
	// These have what configs own elsewhere. OwnedInKubeSystem is nil where that namespace is closed to the operator.
	OwnedClusterWide, OwnedInKubeSystem, OwnedBesideOperator informers.SharedInformerFactory

	Configs                     configinformers.KubeSchedulerOperatorConfigInformer
	Nodes                       coreinformers.NodeInformer
	SchedulerPods, OperatorPods coreinformers.PodInformer

	// PrimaryLease holds only the lease named PrimaryLeaseName, and LeaseNamespace only its namespace.
	PrimaryLease     coordinationinformers.LeaseInformer
	LeaseNamespace   coreinformers.NamespaceInformer
	PrimaryLeaseName types.NamespacedName
	// rivalLease holds only upstream's lease. It is nil where that is the primary's.
	rivalLease coordinationinformers.LeaseInformer

	OpenShift OpenShiftCaches

	factories []informers.SharedInformerFactory
}

// NewCaches has one factory for each scope in which the operator may read.
func NewCaches(clients *Clients, platform Platform) (*Caches, error) {
	c := &Caches{
		Ours:             externalversions.NewSharedInformerFactoryWithOptions(clients.Ours, 0, externalversions.WithTransform(trim)),
		PrimaryLeaseName: names.Lease(v1alpha1.PrimaryName, platform.OpenShift),
		OpenShift:        newOpenShiftCaches(clients.OpenShift.RESTClient(), platform),
	}
	scope := func(namespace string, narrow func(*metav1.ListOptions)) informers.SharedInformerFactory {
		factory := informers.NewSharedInformerFactoryWithOptions(clients.Kube, 0,
			informers.WithNamespace(namespace), informers.WithTweakListOptions(narrow), informers.WithTransform(trim))
		c.factories = append(c.factories, factory)
		return factory
	}
	owned := func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.ConfigLabel }

	c.Schedulers = scope(names.Namespace, nil)
	c.OwnedClusterWide, c.OwnedBesideOperator = scope(metav1.NamespaceAll, owned), scope(names.OperatorNamespace, owned)
	if !platform.KubeSystemClosed {
		c.OwnedInKubeSystem = scope(metav1.NamespaceSystem, owned)
	}
	if rival := names.Lease(v1alpha1.PrimaryName, false); rival != c.PrimaryLeaseName {
		c.rivalLease = scope(rival.Namespace, Named(rival.Name)).Coordination().V1().Leases()
	}
	c.Configs = c.Ours.KubeScheduler().V1alpha1().KubeSchedulerOperatorConfigs()
	c.Nodes = scope(metav1.NamespaceAll, nil).Core().V1().Nodes()
	c.SchedulerPods, c.OperatorPods = c.Schedulers.Core().V1().Pods(), scope(names.OperatorNamespace, nil).Core().V1().Pods()
	c.PrimaryLease = scope(c.PrimaryLeaseName.Namespace, Named(c.PrimaryLeaseName.Name)).Coordination().V1().Leases()
	c.LeaseNamespace = scope(metav1.NamespaceAll, Named(c.PrimaryLeaseName.Namespace)).Core().V1().Namespaces()

	if err := errors.Join(
		indexByConfig(c.SchedulerPods.Informer(), ConfigKeys),
		indexByConfig(c.Schedulers.Core().V1().ConfigMaps().Informer(), ConfigKeys),
		indexByConfig(c.Schedulers.Apps().V1().ReplicaSets().Informer(), ConfigKeys),
		indexByConfig(c.Schedulers.Coordination().V1().Leases().Informer(), LeaseKeys),
	); err != nil {
		return nil, fmt.Errorf("setting up the caches: %w", err)
	}
	return c, nil
}

// Named narrows an informer to one object, which RBAC can grant by name.
func Named(name string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
}

// Start starts every informer that has been asked for so far.
func (c *Caches) Start(ctx context.Context) {
	c.Ours.Start(ctx.Done())
	c.OpenShift.start(ctx)
	for _, factory := range c.factories {
		factory.Start(ctx.Done())
	}
}

// WaitForSync waits for all that Start has started, or for ctx to end.
func (c *Caches) WaitForSync(ctx context.Context) {
	c.Ours.WaitForCacheSync(ctx.Done())
	for _, factory := range c.factories {
		factory.WaitForCacheSync(ctx.Done())
	}
	for _, informer := range c.OpenShift.Settings() {
		cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	}
}

// AllConfigs returns the configs in no order.
func (c *Caches) AllConfigs() []*v1alpha1.KubeSchedulerOperatorConfig { return All(c.Configs.Lister()) }

// AllNodes returns the nodes, trimmed and in no order.
func (c *Caches) AllNodes() []*corev1.Node { return All(c.Nodes.Lister()) }

// All returns what a lister holds. Listing a cache cannot fail.
func All[T any](lister interface {
	List(labels.Selector) ([]T, error)
}) []T {
	objects, _ := lister.List(labels.Everything())
	return objects
}

// Secret returns the data of a Secret in the schedulers' namespace.
func (c *Caches) Secret(name string) (data map[string][]byte, found bool) {
	secret, err := c.Schedulers.Core().V1().Secrets().Lister().Secrets(names.Namespace).Get(name)
	if err != nil {
		return nil, false
	}
	return secret.Data, true
}

// LeaseOf returns the lease that a config's pods compete for, or nil.
func (c *Caches) LeaseOf(config string) *coordinationv1.Lease {
	leases, name := c.Schedulers.Coordination().V1().Leases().Lister(), names.Lease(config, false)
	if config == v1alpha1.PrimaryName {
		leases, name = c.PrimaryLease.Lister(), c.PrimaryLeaseName
	}
	lease, err := leases.Leases(name.Namespace).Get(name.Name)
	if err != nil {
		return nil
	}
	return lease
}

// StockLeases are the informers of the primary's lease and of RivalLease.
func (c *Caches) StockLeases() []factory.Informer {
	if c.rivalLease == nil {
		return []factory.Informer{c.PrimaryLease.Informer()}
	}
	return []factory.Informer{c.PrimaryLease.Informer(), c.rivalLease.Informer()}
}

// RivalLease returns the lease of a stock scheduler that does not take turns with the primary, or nil. A hosted control
// plane of OpenShift has one. Leases of that name in other namespaces do not count, since any user can create one.
func (c *Caches) RivalLease() *coordinationv1.Lease {
	if c.rivalLease != nil {
		for _, lease := range All(c.rivalLease.Lister()) {
			return lease
		}
	}
	return nil
}

// PodsOf returns a config's schedulers, canaries and probes, in name order.
func (c *Caches) PodsOf(config string) []*corev1.Pod {
	return OfConfig[*corev1.Pod](c.SchedulerPods.Informer(), config)
}

// trim drops what no controller reads before an object is cached.
func trim(object any) (any, error) {
	switch object := object.(type) {
	case *corev1.Node:
		TrimNode(object)
	case metav1.Object:
		object.SetManagedFields(nil)
	}
	return object, nil
}

// TrimNode leaves of a node what the cache keeps. Most of it goes, such as its list of images.
func TrimNode(node *corev1.Node) {
	node.ManagedFields, node.Annotations = nil, nil
	node.Spec = corev1.NodeSpec{Taints: node.Spec.Taints, Unschedulable: node.Spec.Unschedulable}
	status := corev1.NodeStatus{Allocatable: node.Status.Allocatable, Addresses: node.Status.Addresses}
	if _, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady); ready != nil {
		status.Conditions = []corev1.NodeCondition{{Type: ready.Type, Status: ready.Status, LastTransitionTime: ready.LastTransitionTime}}
	}
	node.Status = status
}
