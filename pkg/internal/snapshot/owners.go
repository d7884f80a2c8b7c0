package snapshot

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// ownership matches objects and the references to them by name, where a file gives the UID on one side only, or a
// sanitiser has given many objects the same. A scheduler keeps pods by their UIDs.
type ownership struct {
	// uids has the UID that was written for each object: in the object itself, or else in a reference to it.
	uids map[identity]types.UID
	// unsure are the objects that lacked their own UID or an owner's.
	unsure map[identity]bool
	// shared are the UIDs that were written for several objects, and so for none.
	shared sets.Set[types.UID]
}

// note must see an object before identify does.
func (o *ownership) note(kind schema.GroupVersionKind, object apiObject) {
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

// findShared says whether there is any such UID. A reference does not tell whether an owner of another project's kind
// has a namespace.
func (o *ownership) findShared() bool {
	o.shared = sets.New[types.UID]()
	holders := make(map[types.UID]identity, len(o.uids))
	for id, uid := range o.uids {
		if _, found := known(id.kind); !found {
			id.namespace = ""
		}
		if other, taken := holders[uid]; taken && other != id {
			o.shared.Insert(uid)
		}
		holders[uid] = id
	}
	return len(o.shared) > 0
}

// uidOf returns what takes the place of a UID that stands for an object.
func (o *ownership) uidOf(id identity, has types.UID) types.UID {
	if has != id.uid() && !o.shared.Has(has) {
		return has
	}
	if written := o.uids[id]; !o.shared.Has(written) {
		return cmp.Or(written, id.uid())
	}
	return id.uid()
}

// settle puts the UIDs that were written in place of those that were derived, and derived ones in place of those that are shared.
func (o *ownership) settle(id identity, object apiObject) {
	object.SetUID(o.uidOf(id, object.GetUID()))
	references := object.GetOwnerReferences()
	for i, reference := range references {
		references[i].UID = o.uidOf(ownerOf(object, reference), reference.UID)
	}
	object.SetOwnerReferences(references)
	switch object := object.(type) {
	case *corev1.PersistentVolume:
		if claim := object.Spec.ClaimRef; claim != nil {
			claim.UID = o.uidOf(identity{schema.GroupKind{Kind: "PersistentVolumeClaim"}, claim.Namespace, claim.Name}, claim.UID)
		}
	case *resourcev1.ResourceClaim:
		for i, user := range object.Status.ReservedFor {
			object.Status.ReservedFor[i].UID = o.uidOf(identity{podKind.GroupKind(), object.Namespace, user.Name}, user.UID)
		}
	}
}
