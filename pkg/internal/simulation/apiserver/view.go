package apiserver

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// keptEvents lets an informer that has just listed a resource watch on from there.
const keptEvents = 1 << 13

// view is one resource as one client knows it. The client hears of the store's changes only when it is about to be asked
// something, and so never of those that were undone meanwhile. It is guarded by Store.mu.
type view struct {
	table *table
	// private are the objects that only this client sees. They hide the store's.
	private map[types.NamespacedName][]byte
	listed  bool
	// heard is what the client last heard of each object that may have changed since.
	heard map[types.NamespacedName]lastHeard
	turns int
	// unconfirmed is true once a change of the store has been sent, until Flush has said so.
	unconfirmed bool

	// events[i] has the resource version first+i+1.
	events []event
	first  int
	// watches has the last version that each watch has sent.
	watches map[*int]bool
	// changed is closed, and replaced, when there is a new event.
	changed chan struct{}
}

type lastHeard struct {
	// data is nil if the object did not exist.
	data []byte
	// turn orders the objects by their latest changes.
	turn int
}

type event struct {
	kind   watch.EventType
	object snapshot.Object
}

func newView(t *table) *view {
	v := &view{
		table: t, private: map[types.NamespacedName][]byte{}, heard: map[types.NamespacedName]lastHeard{},
		first: listedVersion, watches: map[*int]bool{}, changed: make(chan struct{}),
	}
	t.views = append(t.views, v)
	return v
}

func (v *view) version() int { return v.first + len(v.events) }

func (v *view) get(key types.NamespacedName) []byte {
	if data := v.private[key]; data != nil {
		return data
	}
	return v.table.objects[key]
}

func (v *view) willChange(key types.NamespacedName) {
	if earlier, noted := v.heard[key]; noted {
		v.note(key, earlier.data)
	} else if v.listed {
		v.note(key, v.table.objects[key])
	}
}

func (v *view) note(key types.NamespacedName, data []byte) {
	v.turns++
	v.heard[key] = lastHeard{data, v.turns}
}

func (v *view) flush() {
	// A scheduler keeps host ports and devices in sets, without counting their holders. If it heard of the new holder before
	// it heard that the old one has let go, it would take them for free.
	keys := slices.SortedFunc(maps.Keys(v.heard), func(a, b types.NamespacedName) int { return cmp.Compare(v.heard[a].turn, v.heard[b].turn) })
	for _, deleted := range []bool{true, false} {
		for _, key := range keys {
			if before, now := v.heard[key].data, v.table.objects[key]; (now == nil) == deleted && !bytes.Equal(before, now) {
				if v.unconfirmed = true; v.private[key] == nil {
					v.publish(key, before, now)
				}
			}
		}
	}
	// A map that was once large stays slow to range over.
	if len(v.heard) > 0 {
		v.heard = map[types.NamespacedName]lastHeard{}
	}
}

func (v *view) publish(key types.NamespacedName, before, now []byte) {
	e := event{watch.Modified, snapshot.Object{Namespace: key.Namespace, Name: key.Name, Data: now}}
	switch {
	case !v.listed || before == nil && now == nil:
		return
	case before == nil:
		e.kind = watch.Added
	case now == nil:
		e.kind, e.object.Data = watch.Deleted, before
	}
	if v.events = append(v.events, e); len(v.events)%keptEvents == 0 {
		oldest := v.version() - keptEvents
		for sent := range v.watches {
			oldest = min(oldest, *sent)
		}
		v.events, v.first = slices.Clone(v.events[oldest-v.first:]), oldest
	}
	close(v.changed)
	v.changed = make(chan struct{})
}

// sorted returns the objects of both maps. Those of the second hide those of the first.
func sorted(objects, over map[types.NamespacedName][]byte) []snapshot.Object {
	all := make([]snapshot.Object, 0, len(objects)+len(over))
	for key, data := range objects {
		if over[key] == nil {
			all = append(all, snapshot.Object{Namespace: key.Namespace, Name: key.Name, Data: data})
		}
	}
	for key, data := range over {
		all = append(all, snapshot.Object{Namespace: key.Namespace, Name: key.Name, Data: data})
	}
	slices.SortFunc(all, func(a, b snapshot.Object) int {
		if a.Namespace != b.Namespace {
			return cmp.Compare(a.Namespace, b.Namespace)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return all
}
