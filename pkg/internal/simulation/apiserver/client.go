package apiserver

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Client is the server's end of one scheduler.
type Client struct {
	store *Store
	token string
	// admitted is closed once the client's requests are answered.
	admitted chan struct{}
	admit    sync.Once
	// waiting counts the client's lists in flight, and heardAt is when the last one ended, in Unix nanoseconds.
	waiting, heardAt atomic.Int64
	writes           chan *Write
	failed           chan error
	// views is guarded by Store.mu.
	views map[schema.GroupVersionResource]*view
}

// Admit ends the hold on the client's requests. A scheduler that was started early costs nothing unless it is needed.
func (c *Client) Admit() { c.admit.Do(func() { close(c.admitted) }) }

// Writes has the client's requests that are not reads. Each waits until it is answered.
func (c *Client) Writes() <-chan *Write { return c.writes }

// Failed has the first error of the source on a request, which the scheduler would retry for ever.
func (c *Client) Failed() <-chan error { return c.failed }

// LoadingAt is when the client was last filling its caches, or zero if it has not begun.
func (c *Client) LoadingAt() time.Time {
	switch at := c.heardAt.Load(); {
	case c.waiting.Load() > 0:
		return time.Now()
	case at == 0:
		return time.Time{}
	default:
		return time.Unix(0, at)
	}
}

// with runs use under the store's lock.
func (c *Client) with(resource schema.GroupVersionResource, use func(*view)) {
	t := c.store.table(resource)
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	if c.views[resource] == nil {
		c.views[resource] = newView(t)
	}
	use(c.views[resource])
}

// Listed returns the versions at which the client has listed a resource.
func (c *Client) Listed(resource schema.GroupResource) (versions []string) {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	for known, v := range c.views {
		if v.listed && known.GroupResource() == resource {
			versions = append(versions, known.Version)
		}
	}
	return versions
}

// Show adds or replaces an object that only this client sees. It follows the changes that have been flushed.
func (c *Client) Show(resource schema.GroupVersionResource, object snapshot.Object) {
	key := KeyOf(object)
	c.with(resource, func(v *view) {
		v.publish(key, v.get(key), object.Data)
		v.private[key] = object.Data
	})
}

// Hide is the reverse of Show.
func (c *Client) Hide(resource schema.GroupVersionResource, key types.NamespacedName) {
	c.with(resource, func(v *view) {
		if before := v.private[key]; before != nil {
			delete(v.private, key)
			v.publish(key, before, v.get(key))
		}
	})
}

// Share changes an object that only this client has seen. Unless the store has it too by the next Flush, it is deleted then.
func (c *Client) Share(resource schema.GroupVersionResource, object snapshot.Object) {
	key := KeyOf(object)
	c.with(resource, func(v *view) {
		v.publish(key, v.private[key], object.Data)
		delete(v.private, key)
		v.note(key, object.Data)
	})
}

// Send tells the client of the store's changes.
func (c *Client) Send() {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	for _, v := range c.views {
		v.flush()
	}
}

// Flush is Send, and returns the resources of which the client has been sent a change since the last Flush.
func (c *Client) Flush() sets.Set[schema.GroupVersionResource] {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	changed := sets.New[schema.GroupVersionResource]()
	for resource, v := range c.views {
		if v.flush(); v.unconfirmed {
			changed.Insert(resource)
			v.unconfirmed = false
		}
	}
	return changed
}
