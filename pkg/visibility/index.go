package visibility

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// Index holds pending pods in the order of their cluster queue and of their local queue. It is safe for
// concurrent use.
type Index struct {
	mu   sync.RWMutex
	pods map[types.NamespacedName]*entry
	// queues has no empty queue, and no shelf without queues.
	queues map[shelf]map[string]*queue
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{pods: map[types.NamespacedName]*entry{}, queues: map[shelf]map[string]*queue{}}
}

// Set adds or updates a pod. It drops one that is bound, finished or being deleted, or is one of the
// operator's probes. It keeps no pointer to the pod.
func (x *Index) Set(pod *corev1.Pod) {
	e := newEntry(pod)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
	if e != nil {
		x.add(e)
	}
}

// Delete drops a pod, if the index has it.
func (x *Index) Delete(namespace, name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(types.NamespacedName{Namespace: namespace, Name: name})
}

// replace swaps the whole content at once, so that no request sees, or waits for, half of a list.
func (x *Index) replace(entries []*entry) {
	// Entries that come in order have no later blocks to renumber.
	slices.SortFunc(entries, compareEntries)
	next := NewIndex()
	for _, e := range entries {
		next.remove(e.key())
		next.add(e)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.pods, x.queues = next.pods, next.queues
}

func (x *Index) add(e *entry) {
	x.pods[e.key()] = e
	for _, id := range e.queueIDs() {
		if x.queues[id.shelf] == nil {
			x.queues[id.shelf] = map[string]*queue{}
		}
		queues := x.queues[id.shelf]
		if queues[id.scheduler] == nil {
			queues[id.scheduler] = newQueue(id.scope)
		}
		queues[id.scheduler].insert(e)
	}
}

func (x *Index) remove(key types.NamespacedName) {
	e, ok := x.pods[key]
	if !ok {
		return
	}
	delete(x.pods, key)
	for _, id := range e.queueIDs() {
		queues := x.queues[id.shelf]
		queues[id.scheduler].remove(e)
		if queues[id.scheduler].size == 0 {
			delete(queues, id.scheduler)
		}
		if len(queues) == 0 {
			delete(x.queues, id.shelf)
		}
	}
}

// ranked is a copy of an entry, with the positions that it had when its page was read.
type ranked struct {
	entry
	why       cause
	positions [scopes]int32
}

// page returns part of a queue, and the size of the whole. Neither offset nor limit may be negative.
func (x *Index) page(id queueID, offset, limit int64) ([]ranked, int) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	q := x.queues[id.shelf][id.scheduler]
	if q == nil {
		return nil, 0
	}
	first := int(min(offset, int64(q.size)))
	length := int(min(limit, int64(q.size-first)))
	page := make([]ranked, 0, length)
	for e := range q.between(first, first+length) {
		page = append(page, ranked{entry: *e})
	}
	// In a large index each pointer is a cache miss. They overlap in short loops that do not allocate.
	owners := make([]owner, 0, length)
	for i := range page {
		r := &page[i]
		r.why = r.cause.Value()
		r.positions = [scopes]int32{int32(r.position(clusterScope)), int32(r.position(localScope))}
		owners = append(owners, r.owners...)
		r.owners = owners[len(owners)-len(r.owners):]
	}
	return page, q.size
}

// status counts the pods of one queue.
func (x *Index) status(id queueID) v1alpha1.QueueStatus {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if q := x.queues[id.shelf][id.scheduler]; q != nil {
		return q.status()
	}
	return v1alpha1.QueueStatus{}
}

// statuses counts the pods of each queue on the shelves that are wanted.
func (x *Index) statuses(wanted func(shelf) bool) map[queueID]v1alpha1.QueueStatus {
	x.mu.RLock()
	defer x.mu.RUnlock()
	statuses := map[queueID]v1alpha1.QueueStatus{}
	for s, queues := range x.queues {
		if !wanted(s) {
			continue
		}
		for scheduler, q := range queues {
			statuses[queueID{s, scheduler}] = q.status()
		}
	}
	return statuses
}
