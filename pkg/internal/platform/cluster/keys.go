package cluster

import (
	"slices"
	"strings"

	"github.com/openshift/library-go/pkg/controller/factory"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const byConfig = "config"

// Keys says whom an object concerns, by the keys of a controller's queue.
type Keys func(metav1.Object) []string

// KeysBy adapts Keys to library-go's factory.
func KeysBy(keys Keys) factory.ObjectQueueKeysFunc {
	return func(object runtime.Object) []string { return keys(object.(metav1.Object)) }
}

// ConfigKeys goes by the label that a config's objects carry.
func ConfigKeys(object metav1.Object) []string {
	if name := names.ConfigOf(object); name != "" {
		return []string{name}
	}
	return nil
}

// LeaseKeys goes by name, because schedulers create their leases without labels.
func LeaseKeys(lease metav1.Object) []string {
	if name, _, ok := names.ParseLeaseName(lease.GetName()); ok {
		return []string{name}
	}
	return nil
}

func indexByConfig(informer cache.SharedIndexInformer, keys Keys) error {
	return informer.AddIndexers(cache.Indexers{byConfig: func(object any) ([]string, error) { return keys(object.(metav1.Object)), nil }})
}

// OfConfig returns what one of the informers that NewCaches indexes holds for a config, in name order.
func OfConfig[T metav1.Object](informer cache.SharedIndexInformer, config string) []T {
	found, _ := informer.GetIndexer().ByIndex(byConfig, config) // It fails only for an unknown index.
	objects := make([]T, len(found))
	for i, object := range found {
		objects[i] = object.(T)
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}
