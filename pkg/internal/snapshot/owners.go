package snapshot

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// ownership matches owners and their dependents by name, where a file gives the UID on one side only.
type ownership struct {
	// uids has the UID that was written for each object: in the object itself, or else in a reference to it.
	uids map[identity]types.UID
	// unsure are the objects that lacked their own UID or an owner's.
	unsure map[identity]bool
}

// note must see an object before identify does.
func (o ownership) note(kind schema.GroupVersionKind, object apiObject) {
	id := identityOf(kind, object.GetNamespace(), object.GetName())
	if object.GetUID() == "" {
		o.unsure[id] = true
	} else {
		o.uids[id] = object.GetUID()
	}
	for _, reference := range object.GetOwnerReferences() {
		if owner := ownerOf(object, reference); reference.UID == "" {
			o.unsure[id] = true
		} else if o.uids[owner] == "" {
			o.uids[owner] = reference.UID
		}
	}
}

// settle puts the UIDs that were written in place of those that were derived.
func (o ownership) settle(id identity, object apiObject) {
	if uid := o.uids[id]; uid != "" && object.GetUID() == id.uid() {
		object.SetUID(uid)
	}
	references := object.GetOwnerReferences()
	for i, reference := range references {
		if owner := ownerOf(object, reference); o.uids[owner] != "" && reference.UID == owner.uid() {
			references[i].UID = o.uids[owner]
			object.SetOwnerReferences(references)
		}
	}
}
