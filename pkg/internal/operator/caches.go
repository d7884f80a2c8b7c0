package operator

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions"
	configinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
)

// byConfig indexes what is labelled with a config's name.
const byConfig = "config"

// caches are the informer factories, one for each scope in which the operator may read. None holds the
// pods of the whole cluster.
type caches struct {
	ours externalversions.SharedInformerFactory
	// all is for nodes.
	all informers.SharedInformerFactory
	// schedulers and operator cover the two namespaces.
	schedulers, operator informers.SharedInformerFactory
	// labelled and system hold what configs own among cluster-scoped objects, and in kube-system.
	labelled, system informers.SharedInformerFactory
	// primaryLease and leaseNamespace hold that one lease, and its namespace.
	primaryLease, leaseNamespace informers.SharedInformerFactory
	openShift                    *openShiftCaches

	primaryLeaseName types.NamespacedName
}

func newCaches(cluster *cluster) (*caches, error) {
	scope := func(namespace string, narrow func(*metav1.ListOptions)) informers.SharedInformerFactory {
		return informers.NewSharedInformerFactoryWithOptions(cluster.kube, 0,
			informers.WithNamespace(namespace), informers.WithTweakListOptions(narrow), informers.WithTransform(trim))
	}
	owned := func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.ConfigLabel }
	lease := operand.Lease(v1alpha1.PrimaryName, cluster.platform.openShift)
	openShift, err := newOpenShiftCaches(cluster)
	if err != nil {
		return nil, err
	}
	c := &caches{
		ours:             externalversions.NewSharedInformerFactoryWithOptions(cluster.ours, 0, externalversions.WithTransform(trim)),
		all:              scope(metav1.NamespaceAll, nil),
		schedulers:       scope(operand.Namespace, nil),
		operator:         scope(operand.OperatorNamespace, nil),
		labelled:         scope(metav1.NamespaceAll, owned),
		system:           scope(metav1.NamespaceSystem, owned),
		primaryLease:     scope(lease.Namespace, named(lease.Name)),
		leaseNamespace:   scope(metav1.NamespaceAll, named(lease.Namespace)),
		openShift:        openShift,
		primaryLeaseName: lease,
	}

	index := cache.Indexers{byConfig: func(object any) ([]string, error) { return configKeys(object.(metav1.Object)), nil }}
	leaseIndex := cache.Indexers{byConfig: func(object any) ([]string, error) { return leaseKeys(object.(metav1.Object)), nil }}
	return c, errors.Join(
		c.schedulers.Core().V1().Pods().Informer().AddIndexers(index),
		c.schedulers.Core().V1().ConfigMaps().Informer().AddIndexers(index),
		c.schedulers.Apps().V1().ReplicaSets().Informer().AddIndexers(index),
		c.schedulers.Coordination().V1().Leases().Informer().AddIndexers(leaseIndex),
	)
}

// start starts every informer that has been asked for so far.
func (c *caches) start(ctx context.Context) {
	c.ours.Start(ctx.Done())
	c.openShift.start(ctx)
	for _, factory := range c.builtIn() {
		factory.Start(ctx.Done())
	}
}

// waitForSync waits for all that start has started.
func (c *caches) waitForSync(ctx context.Context) {
	c.ours.WaitForCacheSync(ctx.Done())
	for _, factory := range c.builtIn() {
		factory.WaitForCacheSync(ctx.Done())
	}
	for _, informer := range c.openShift.inputs() {
		cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	}
}

func (c *caches) builtIn() []informers.SharedInformerFactory {
	return []informers.SharedInformerFactory{c.all, c.schedulers, c.operator, c.labelled, c.system, c.primaryLease, c.leaseNamespace}
}

func (c *caches) configs() configinformers.KubeSchedulerOperatorConfigInformer {
	return c.ours.KubeScheduler().V1alpha1().KubeSchedulerOperatorConfigs()
}

func (c *caches) nodes() []*corev1.Node {
	nodes, _ := c.all.Core().V1().Nodes().Lister().List(labels.Everything()) // A lister's List cannot fail.
	return nodes
}

func (c *caches) secret(name string) (map[string][]byte, bool) {
	secret, err := c.schedulers.Core().V1().Secrets().Lister().Secrets(operand.Namespace).Get(name)
	if err != nil {
		return nil, false
	}
	return secret.Data, true
}

// ofConfig returns what an informer with the byConfig index holds for one config, in name order.
func ofConfig[T metav1.Object](informer cache.SharedIndexInformer, config string) []T {
	found, _ := informer.GetIndexer().ByIndex(byConfig, config) // It fails only for an unknown index.
	objects := make([]T, len(found))
	for i, object := range found {
		objects[i] = object.(T)
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}

func configKeys(object metav1.Object) []string {
	if name := operand.ConfigOf(object); name != "" {
		return []string{name}
	}
	return nil
}

// leaseKeys goes by name, because schedulers create their leases without labels.
func leaseKeys(lease metav1.Object) []string {
	if name, _, ok := operand.ParseLeaseName(lease.GetName()); ok {
		return []string{name}
	}
	return nil
}

// trim drops what no controller reads. Of a node that is most, such as its list of images.
func trim(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	node.Annotations = nil
	node.Spec = corev1.NodeSpec{Taints: node.Spec.Taints, Unschedulable: node.Spec.Unschedulable}
	status := corev1.NodeStatus{Allocatable: node.Status.Allocatable, Addresses: node.Status.Addresses}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
		}
	}
	node.Status = status
	return node, nil
}
