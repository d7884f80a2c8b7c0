package visibility

import (
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Store lets a [cache.Reflector] of pods feed an [Index], with no informer's cache beside it.
type Store struct {
	index  *Index
	synced atomic.Bool
}

var _ cache.TransformingStore = (*Store)(nil)

// NewStore returns a store that writes to the index.
func NewStore(index *Index) *Store {
	return &Store{index: index}
}

// HasSynced reports whether the index has had its first whole list.
func (s *Store) HasSynced() bool {
	return s.synced.Load()
}

// Add sets a pod in the index.
func (s *Store) Add(obj any) error {
	pod, err := asPod(obj)
	if err != nil {
		return err
	}
	s.index.Set(pod)
	return nil
}

// Update sets a pod in the index.
func (s *Store) Update(obj any) error {
	return s.Add(obj)
}

// Delete drops a pod from the index.
func (s *Store) Delete(obj any) error {
	pod, err := asPod(obj)
	if err != nil {
		return err
	}
	s.index.Delete(pod.Namespace, pod.Name)
	return nil
}

// Replace makes the pods the index's whole content, in one step.
func (s *Store) Replace(objs []any, _ string) error {
	entries := make([]*entry, 0, len(objs))
	for _, obj := range objs {
		pod, err := asPod(obj)
		if err != nil {
			return err
		}
		if e := newEntry(pod); e != nil {
			entries = append(entries, e)
		}
	}
	s.index.replace(entries)
	s.synced.Store(true)
	return nil
}

// Resync does nothing: the index has no handlers to call again.
func (*Store) Resync() error {
	return nil
}

// Transformer trims the pods that a Reflector holds while a list streams in.
func (*Store) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) {
		pod, err := asPod(obj)
		if err != nil {
			return nil, err
		}
		return trim(pod), nil
	}
}

func asPod(obj any) (*corev1.Pod, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("the index holds pods, not %T", obj)
	}
	return pod, nil
}
