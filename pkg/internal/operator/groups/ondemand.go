package groups

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// onDemand runs an informer only while somebody needs it. A stopped informer cannot start again, so each run has a
// new one, and the old one's cache is freed.
type onDemand struct {
	// lifetime ends every run.
	lifetime context.Context
	// build returns an informer that has its handlers, and has not been started.
	build func() (cache.SharedIndexInformer, error)

	mu       sync.Mutex
	users    sets.Set[string]
	informer cache.SharedIndexInformer
	stop     context.CancelFunc
}

func newOnDemand(lifetime context.Context, build func() (cache.SharedIndexInformer, error)) *onDemand {
	return &onDemand{lifetime: lifetime, build: build, users: sets.New[string]()}
}

// acquire returns the running informer, which may not have synced yet. One release undoes all of a user's calls.
func (d *onDemand) acquire(user string) (cache.SharedIndexInformer, error) {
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

// release stops the informer if no other user is left.
func (d *onDemand) release(user string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users.Delete(user).Len() == 0 && d.informer != nil {
		d.stop()
		d.informer, d.stop = nil, nil
	}
}

// currentUsers lists who has acquired the informer and not released it.
func (d *onDemand) currentUsers() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.users.UnsortedList()
}
