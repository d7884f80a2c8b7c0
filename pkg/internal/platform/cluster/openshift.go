package cluster

import (
	"context"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/controller/factory"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/openshift"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
)

// settingsName is the name of each of OpenShift's cluster-wide settings.
const settingsName = "cluster"

// Singleton caches one of OpenShift's cluster-scoped objects.
type Singleton[T runtime.Object] struct {
	// Informer is nil where the object's API is absent.
	Informer cache.SharedIndexInformer
	name     string
}

// watch does without OpenShift's informer factory, which would link the informers of all its kinds.
func watch[T runtime.Object](client rest.Interface, platform Platform, example T, resource, name string) Singleton[T] {
	if !platform.openShiftConfig.Has(resource) {
		return Singleton[T]{}
	}
	source := cache.NewFilteredListWatchFromClient(client, resource, metav1.NamespaceAll, Named(name))
	return Singleton[T]{name: name, Informer: cache.NewSharedIndexInformer(source, example, 0, nil)}
}

// Get never finds an object whose API is absent.
func (s Singleton[T]) Get() (object T, found bool) {
	if s.Informer == nil {
		return object, false
	}
	item, _, _ := s.Informer.GetStore().GetByKey(s.name) // A store's GetByKey cannot fail.
	object, found = item.(T)
	return object, found
}

// OpenShiftCaches hold all that the operator reads of config.openshift.io.
type OpenShiftCaches struct {
	ClusterOperator, StockOperator Singleton[*configv1.ClusterOperator]
	Scheduler                      Singleton[*configv1.Scheduler]
	APIServer                      Singleton[*configv1.APIServer]
	FeatureGate                    Singleton[*configv1.FeatureGate]
}

func newOpenShiftCaches(client rest.Interface, platform Platform) OpenShiftCaches {
	return OpenShiftCaches{
		ClusterOperator: watch(client, platform, &configv1.ClusterOperator{}, "clusteroperators", openshift.ClusterOperatorName),
		StockOperator:   watch(client, platform, &configv1.ClusterOperator{}, "clusteroperators", openshift.StockClusterOperatorName),
		Scheduler:       watch(client, platform, &configv1.Scheduler{}, "schedulers", settingsName),
		APIServer:       watch(client, platform, &configv1.APIServer{}, "apiservers", settingsName),
		FeatureGate:     watch(client, platform, &configv1.FeatureGate{}, "featuregates", settingsName),
	}
}

func present(informers ...cache.SharedIndexInformer) []cache.SharedIndexInformer {
	return slices.DeleteFunc(informers, func(informer cache.SharedIndexInformer) bool { return informer == nil })
}

func (c OpenShiftCaches) start(ctx context.Context) {
	for _, informer := range present(c.ClusterOperator.Informer, c.StockOperator.Informer, c.Scheduler.Informer, c.APIServer.Informer, c.FeatureGate.Informer) {
		go informer.RunWithContext(ctx)
	}
}

// Settings are the informers whose events can change a config's revision, or whether the primary runs.
func (c OpenShiftCaches) Settings() []factory.Informer {
	var settings []factory.Informer
	for _, informer := range present(c.Scheduler.Informer, c.APIServer.Informer, c.FeatureGate.Informer) {
		settings = append(settings, informer)
	}
	if stock := c.StockOperator.Informer; stock != nil {
		settings = append(settings, predicate.Filter(stock, predicate.CreateDeletePredicate{}))
	}
	return settings
}

// TLS returns the cluster's TLS profile as Kubernetes' flags spell it, or nothing where it has none.
func (c OpenShiftCaches) TLS() (minVersion string, cipherSuites []string) {
	if apiServer, found := c.APIServer.Get(); found {
		return openshift.TLS(apiServer)
	}
	return "", nil
}
