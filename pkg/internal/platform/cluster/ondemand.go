package cluster

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// OnDemand runs an informer only while somebody needs it. A stopped informer cannot start again, so each run has a
// new one, and the old one's cache is freed.
type OnDemand struct {
	// lifetime ends every run.
	lifetime context.Context
	// build returns an informer that has its handlers, and has not been started.
	build func() (cache.SharedIndexInformer, error)

	mu       sync.Mutex
	users    sets.Set[string]
	informer cache.SharedIndexInformer
	stop     context.CancelFunc
}

// NewOnDemand starts nothing.
func NewOnDemand(lifetime context.Context, build func() (cache.SharedIndexInformer, error)) *OnDemand {
	return &OnDemand{lifetime: lifetime, build: build, users: sets.New[string]()}
}

// Acquire returns the running informer, which may not have synced yet. One Release undoes all of a user's calls.
func (d *OnDemand) Acquire(user string) (cache.SharedIndexInformer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.informer == nil {
		informer, err := d.build()
		if err != nil {
			return nil, err
		}
		ctx, stop := context.WithCancel(d.lifetime)
		d.informer, d.stop = informer, stop
		go informer.RunWithContext(ctx)
	}
	d.users.Insert(user)
	return d.informer, nil
}

// Release stops the informer if no other user is left.
func (d *OnDemand) Release(user string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users.Delete(user).Len() == 0 && d.informer != nil {
		d.stop()
		d.informer, d.stop = nil, nil
	}
}

// Users lists who has acquired the informer and not released it.
func (d *OnDemand) Users() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.users.UnsortedList()
}
