package visibility

import (
	"iter"
	"maps"
	"slices"
	"sort"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// scope tells apart the two queues that every entry is in.
type scope int

const (
	clusterScope scope = iota
	localScope
	scopes
)

// maxBlock balances what a change renumbers: the later entries of its block, and the later blocks.
const maxBlock = 256

// queue is an order-statistic tree of two levels. An entry knows its block and its slot there, and a block its
// first position, so a position costs one addition at any size; in a deep tree it costs a cache miss a level.
type queue struct {
	scope  scope
	size   int
	blocks []*block
	states map[v1alpha1.State]int32
}

// block is a run of a queue. None is empty.
type block struct {
	start   int
	entries []*entry
}

func newQueue(s scope) *queue {
	return &queue{scope: s, states: map[v1alpha1.State]int32{}}
}

// position is the entry's rank in its queue of that scope.
func (e *entry) position(s scope) int {
	return e.blocks[s].start + int(e.slots[s])
}

// search finds the first entry that is past, as indexes of a block and within it. If there is none, that is
// the end of the last block.
func (q *queue) search(past func(*entry) bool) (int, int) {
	i := sort.Search(len(q.blocks)-1, func(i int) bool {
		entries := q.blocks[i].entries
		return past(entries[len(entries)-1])
	})
	entries := q.blocks[i].entries
	return i, sort.Search(len(entries), func(j int) bool { return past(entries[j]) })
}

// blockAt returns the index of the block that holds a position.
func (q *queue) blockAt(position int) int {
	return sort.Search(len(q.blocks), func(i int) bool { return q.blocks[i].start > position }) - 1
}

func (q *queue) insert(e *entry) {
	if q.size == 0 {
		q.blocks = []*block{{}}
	}
	i, j := q.search(func(other *entry) bool { return compareEntries(other, e) > 0 })
	b := q.blocks[i]
	b.entries = slices.Insert(b.entries, j, e)
	q.renumber(b, j)
	q.count(e, i, 1)

	if len(b.entries) == maxBlock {
		const half = maxBlock / 2
		upper := &block{start: b.start + half}
		q.adopt(upper, b.entries[half:])
		b.entries = slices.Delete(b.entries, half, maxBlock)
		q.blocks = slices.Insert(q.blocks, i+1, upper)
	}
}

func (q *queue) remove(e *entry) {
	b := e.blocks[q.scope]
	i, j := q.blockAt(b.start), int(e.slots[q.scope])
	b.entries = slices.Delete(b.entries, j, j+1)
	q.renumber(b, j)
	q.count(e, i, -1)

	if len(b.entries) == 0 {
		q.blocks = slices.Delete(q.blocks, i, i+1)
	} else {
		q.mergeIfSparse(i + 1)
	}
	q.mergeIfSparse(i)
}

// count records that an entry has joined or left block i.
func (q *queue) count(e *entry, i, delta int) {
	q.size += delta
	for _, later := range q.blocks[i+1:] {
		later.start += delta
	}
	state := e.cause.Value().state
	q.states[state] += int32(delta)
	if q.states[state] == 0 {
		delete(q.states, state)
	}
}

// mergeIfSparse joins block i to the one before it, so that a queue that shrinks keeps few blocks.
func (q *queue) mergeIfSparse(i int) {
	if i > 0 && i < len(q.blocks) && len(q.blocks[i-1].entries)+len(q.blocks[i].entries) <= maxBlock/2 {
		q.adopt(q.blocks[i-1], q.blocks[i].entries)
		q.blocks = slices.Delete(q.blocks, i, i+1)
	}
}

func (q *queue) adopt(b *block, entries []*entry) {
	b.entries = append(b.entries, entries...)
	q.renumber(b, len(b.entries)-len(entries))
}

// renumber tells a block's entries, from one slot on, where they are.
func (q *queue) renumber(b *block, from int) {
	for slot := from; slot < len(b.entries); slot++ {
		e := b.entries[slot]
		e.blocks[q.scope], e.slots[q.scope] = b, uint16(slot)
	}
}

// between yields the entries from position first up to, but without, end.
func (q *queue) between(first, end int) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for i, position := q.blockAt(first), first; position < end; position++ {
			if position == q.blocks[i].start+len(q.blocks[i].entries) {
				i++
			}
			if b := q.blocks[i]; !yield(b.entries[position-b.start]) {
				return
			}
		}
	}
}

// oldest looks only at the head of each tier, of which there are at most two for each PriorityClass.
func (q *queue) oldest() metav1.Time {
	head := q.blocks[0].entries[0]
	oldest := head.created
	for {
		i, j := q.search(func(e *entry) bool { return compareTiers(e, head) > 0 })
		if j == len(q.blocks[i].entries) {
			return metav1.NewTime(oldest)
		}
		if head = q.blocks[i].entries[j]; head.created.Before(oldest) {
			oldest = head.created
		}
	}
}

// status summarizes a queue that is not empty.
func (q *queue) status() v1alpha1.QueueStatus {
	return v1alpha1.QueueStatus{Total: int32(q.size), States: maps.Clone(q.states), Oldest: ptr.To(q.oldest())}
}
