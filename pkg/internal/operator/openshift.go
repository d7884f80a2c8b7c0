package operator

import (
	"context"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	openshiftinformers "github.com/openshift/client-go/config/informers/externalversions"
	"github.com/openshift/library-go/pkg/controller/factory"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/openshift"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
)

// singleton caches one of OpenShift's cluster-scoped objects. Where its API is absent it has no informer,
// and never finds the object.
type singleton[T metav1.Object] struct {
	name     string
	informer cache.SharedIndexInformer
}

func (s singleton[T]) get() (object T, found bool) {
	if s.informer == nil {
		return object, false
	}
	item, _, _ := s.informer.GetStore().GetByKey(s.name) // A store's GetByKey cannot fail.
	object, found = item.(T)
	return object, found
}

// openShiftCaches hold all that the operator reads of config.openshift.io.
type openShiftCaches struct {
	clusterOperator, stockOperator singleton[*configv1.ClusterOperator]
	scheduler                      singleton[*configv1.Scheduler]
	apiServer                      singleton[*configv1.APIServer]
	featureGate                    singleton[*configv1.FeatureGate]

	informers []cache.SharedIndexInformer
}

func newOpenShiftCaches(cluster *cluster) (*openShiftCaches, error) {
	c := &openShiftCaches{}
	c.clusterOperator.name, c.stockOperator.name = openshift.ClusterOperatorName, openshift.StockClusterOperatorName
	c.scheduler.name, c.apiServer.name, c.featureGate.name = "cluster", "cluster", "cluster"
	for _, wanted := range []struct {
		resource, name string
		informer       *cache.SharedIndexInformer
	}{
		{"clusteroperators", c.clusterOperator.name, &c.clusterOperator.informer},
		{"clusteroperators", c.stockOperator.name, &c.stockOperator.informer},
		{"schedulers", c.scheduler.name, &c.scheduler.informer},
		{"apiservers", c.apiServer.name, &c.apiServer.informer},
		{"featuregates", c.featureGate.name, &c.featureGate.informer},
	} {
		resource := configv1.GroupVersion.WithResource(wanted.resource)
		served, err := cluster.serves(resource)
		if err != nil {
			return nil, err
		}
		if !served {
			continue
		}
		generic, err := openshiftinformers.NewSharedInformerFactoryWithOptions(cluster.openShift, 0,
			openshiftinformers.WithTweakListOptions(named(wanted.name)), openshiftinformers.WithTransform(trim)).ForResource(resource)
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", wanted.resource, err)
		}
		*wanted.informer = generic.Informer()
		c.informers = append(c.informers, generic.Informer())
	}
	return c, nil
}

// named narrows a list or watch to one object, which RBAC can then allow by name.
func named(name string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
}

func (c *openShiftCaches) start(ctx context.Context) {
	for _, informer := range c.informers {
		go informer.RunWithContext(ctx)
	}
}

// inputs are the informers whose events can change a config's revision, or whether the primary runs.
func (c *openShiftCaches) inputs() []factory.Informer {
	var inputs []factory.Informer
	for _, informer := range c.informers {
		switch informer {
		case c.clusterOperator.informer:
		case c.stockOperator.informer:
			inputs = append(inputs, predicate.Filter(informer, predicate.CreateDeletePredicate{}))
		default:
			inputs = append(inputs, informer)
		}
	}
	return inputs
}

// follow adds the cluster's settings to an environment.
func (c *openShiftCaches) follow(env operand.Environment, release string) operand.Environment {
	if scheduler, found := c.scheduler.get(); found {
		env.PrimaryPreset = openshift.Preset(scheduler)
	}
	if apiServer, found := c.apiServer.get(); found {
		env.TLSMinVersion, env.TLSCipherSuites = openshift.TLS(apiServer)
	}
	if featureGate, found := c.featureGate.get(); found {
		env.FeatureGates = openshift.FeatureGates(featureGate, release, env.APIServerVersion.Minor())
	}
	return env
}
