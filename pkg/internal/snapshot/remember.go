package snapshot

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Remembered returns a source that lists each resource once, so that several simulations see the same cluster.
func Remembered(source Source) Source {
	return &remembered{Source: source, lists: map[schema.GroupVersionResource]List{}}
}

type remembered struct {
	Source
	mu    sync.Mutex
	lists map[schema.GroupVersionResource]List
}

func (r *remembered) List(ctx context.Context, resource schema.GroupVersionResource) (list List, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list, known := r.lists[resource]
	if !known {
		if list, err = r.Source.List(ctx, resource); err == nil {
			r.lists[resource] = list
		}
	}
	return list, err
}
