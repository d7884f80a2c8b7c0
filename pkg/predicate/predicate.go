// Package predicate filters informer events for library-go's controller factory. The factory's own filters see
// one object, so they cannot tell a change that matters from a heartbeat. A [Predicate] sees old and new.
package predicate

import (
	"github.com/openshift/library-go/pkg/controller/factory"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Predicate says which events wake a controller. The objects are the informer's and must not be changed.
type Predicate interface {
	// Create is asked about new objects, and about those of the informer's first list.
	Create(obj metav1.Object) bool
	// Update is asked about two versions of one object.
	Update(old, updated metav1.Object) bool
	// Delete is asked about an object's last state.
	Delete(obj metav1.Object) bool
}

// Funcs is a [Predicate] made of functions. A nil function passes every event of its sort.
type Funcs struct {
	CreateFunc func(obj metav1.Object) bool
	UpdateFunc func(old, updated metav1.Object) bool
	DeleteFunc func(obj metav1.Object) bool
}

// Create implements [Predicate].
func (f Funcs) Create(obj metav1.Object) bool { return f.CreateFunc == nil || f.CreateFunc(obj) }

// Update implements [Predicate].
func (f Funcs) Update(old, updated metav1.Object) bool {
	return f.UpdateFunc == nil || f.UpdateFunc(old, updated)
}

// Delete implements [Predicate].
func (f Funcs) Delete(obj metav1.Object) bool { return f.DeleteFunc == nil || f.DeleteFunc(obj) }

// CreatePredicate passes creates only.
type CreatePredicate struct{}

// Create implements [Predicate].
func (CreatePredicate) Create(metav1.Object) bool { return true }

// Update implements [Predicate].
func (CreatePredicate) Update(_, _ metav1.Object) bool { return false }

// Delete implements [Predicate].
func (CreatePredicate) Delete(metav1.Object) bool { return false }

// CreateDeletePredicate passes creates and deletes.
type CreateDeletePredicate struct{}

// Create implements [Predicate].
func (CreateDeletePredicate) Create(metav1.Object) bool { return true }

// Update implements [Predicate].
func (CreateDeletePredicate) Update(_, _ metav1.Object) bool { return false }

// Delete implements [Predicate].
func (CreateDeletePredicate) Delete(metav1.Object) bool { return true }

// Filter returns an informer whose handlers get only the events that p passes. The cache is not filtered.
//
// Two sorts of event are not put to p. A resync never passes. A tombstone always does, because the state that
// it holds may be too old to judge.
func Filter(informer factory.Informer, p Predicate) factory.Informer {
	// The factory uses informers as map keys. A pointer is one whatever p holds.
	return &filteredInformer{Informer: informer, predicate: p}
}

type filteredInformer struct {
	factory.Informer
	predicate Predicate
}

func (f *filteredInformer) AddEventHandler(next cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return f.Informer.AddEventHandler(filteredHandler{next: next, predicate: f.predicate})
}

type filteredHandler struct {
	next      cache.ResourceEventHandler
	predicate Predicate
}

func (h filteredHandler) OnAdd(obj any, isInInitialList bool) {
	if object, ok := obj.(metav1.Object); !ok || h.predicate.Create(object) {
		h.next.OnAdd(obj, isInInitialList)
	}
}

func (h filteredHandler) OnUpdate(oldObj, newObj any) {
	old, oldOK := oldObj.(metav1.Object)
	updated, updatedOK := newObj.(metav1.Object)
	switch {
	case !oldOK || !updatedOK:
		h.next.OnUpdate(oldObj, newObj)
	case old.GetUID() != updated.GetUID():
		// An object that was deleted and made again while the watch was down arrives as one update.
		h.OnDelete(old)
		h.OnAdd(updated, false)
	case !isResync(old, updated) && h.predicate.Update(old, updated):
		h.next.OnUpdate(old, updated)
	}
}

func (h filteredHandler) OnDelete(obj any) {
	if object, ok := obj.(metav1.Object); !ok || h.predicate.Delete(object) {
		h.next.OnDelete(obj)
	}
}

func isResync(old, updated metav1.Object) bool {
	if old.GetResourceVersion() == "" { // Fake clientsets may set none.
		return old == updated
	}
	return old.GetResourceVersion() == updated.GetResourceVersion()
}
