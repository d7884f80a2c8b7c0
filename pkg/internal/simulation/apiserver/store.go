// Package apiserver is a store of objects, and an API server for it that is just large enough for kube-scheduler.
// Any resource can change, and every change can be undone. Nothing is written anywhere else.
package apiserver

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Store has each resource as the source had it when it was first asked for, and the changes since. One goroutine makes
// all changes, while any may read.
type Store struct {
	source snapshot.Source
	// reading outlives the request that first asks for a resource.
	reading context.Context

	mu     sync.Mutex
	tables map[schema.GroupVersionResource]*table

	// undo has the way back to the oldest of the open marks.
	undo   []func()
	marks  int
	serial int
}

type table struct {
	read sync.Once
	err  error
	kind schema.GroupVersionKind
	// The rest is guarded by Store.mu.
	objects map[types.NamespacedName][]byte
	views   []*view
}

// NewStore reads nothing yet. ctx bounds its reads of the source.
func NewStore(ctx context.Context, source snapshot.Source) *Store {
	return &Store{source: source, reading: ctx, tables: map[schema.GroupVersionResource]*table{}}
}

// KeyOf names an object within its resource.
func KeyOf(object snapshot.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
}

func (s *Store) table(resource schema.GroupVersionResource) *table {
	return s.tableFrom(resource, func() (snapshot.List, error) { return s.source.List(s.reading, resource) })
}

func (s *Store) tableFrom(resource schema.GroupVersionResource, read func() (snapshot.List, error)) *table {
	s.mu.Lock()
	t := s.tables[resource]
	if t == nil {
		t = &table{}
		s.tables[resource] = t
	}
	s.mu.Unlock()
	t.read.Do(func() {
		var list snapshot.List
		list, t.err = read()
		t.kind, t.objects = list.Kind, make(map[types.NamespacedName][]byte, len(list.Objects))
		for _, object := range list.Objects {
			t.objects[KeyOf(object)] = object.Data
		}
	})
	return t
}

// StartEmpty keeps the store from reading a resource that has not been asked for yet.
func (s *Store) StartEmpty(resource schema.GroupVersionResource, kind string) {
	s.tableFrom(resource, func() (snapshot.List, error) { return snapshot.List{Kind: resource.GroupVersion().WithKind(kind)}, nil })
}

// List returns a resource's objects, in the order of their namespaces and names.
func (s *Store) List(resource schema.GroupVersionResource) (snapshot.List, error) {
	t := s.table(resource)
	s.mu.Lock()
	defer s.mu.Unlock()
	return snapshot.List{Kind: t.kind, Objects: sorted(t.objects, nil)}, t.err
}

// Get decodes an object of a built-in kind, and says whether there is one.
func (s *Store) Get(resource schema.GroupVersionResource, key types.NamespacedName, into snapshot.Message) bool {
	t := s.table(resource)
	s.mu.Lock()
	data := t.objects[key]
	s.mu.Unlock()
	return data != nil && into.Unmarshal(data) == nil
}

// Put adds or replaces an object.
func (s *Store) Put(resource schema.GroupVersionResource, object runtime.Object) error {
	encoded, err := snapshot.Encode(object)
	if err != nil {
		return fmt.Errorf("encoding an object of %s: %w", resource.Resource, err)
	}
	s.PutEncoded(resource, encoded)
	return nil
}

// PutEncoded is Put for an object that is encoded already.
func (s *Store) PutEncoded(resource schema.GroupVersionResource, object snapshot.Object) {
	s.change(s.table(resource), KeyOf(object), object.Data)
}

// Delete removes an object, if it is there.
func (s *Store) Delete(resource schema.GroupVersionResource, key types.NamespacedName) {
	s.change(s.table(resource), key, nil)
}

func (s *Store) change(t *table, key types.NamespacedName, data []byte) {
	if before := s.set(t, key, data); s.marks > 0 {
		s.undo = append(s.undo, func() { s.set(t, key, before) })
	}
}

func (s *Store) set(t *table, key types.NamespacedName, data []byte) (before []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range t.views {
		v.willChange(key)
	}
	if before = t.objects[key]; data == nil {
		delete(t.objects, key)
	} else {
		t.objects[key] = data
	}
	return before
}

// Mark returns a function that undoes what has changed since. Marks nest.
func (s *Store) Mark() (revert func()) {
	start := len(s.undo)
	s.marks++
	return func() {
		for i := len(s.undo) - 1; i >= start; i-- {
			s.undo[i]()
		}
		clear(s.undo[start:])
		s.undo, s.marks = s.undo[:start], s.marks-1
	}
}

// Keep drops the latest mark without undoing anything.
func (s *Store) Keep() { s.marks-- }

// OnRevert ties state that is kept outside the store to its marks. undo must not change the store.
func (s *Store) OnRevert(undo func()) {
	if s.marks > 0 {
		s.undo = append(s.undo, undo)
	}
}

// Identify returns a suffix for a name, and a UID, that no object has had, not even before a revert. So a scheduler's
// memory of one object can never be taken for another.
func (s *Store) Identify() (suffix string, uid types.UID) {
	s.serial++
	return fmt.Sprint("-rehearsal-", s.serial), types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", s.serial))
}
