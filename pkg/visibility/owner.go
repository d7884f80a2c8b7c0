package visibility

import (
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// owner is an OwnerReference in less room. It is not interned whole: where each pod has a Job of its own, the
// table would cost more than the owners.
type owner struct {
	apiVersion, kind               unique.Handle[string]
	name                           string
	uid                            types.UID
	controller, blockOwnerDeletion optionalBool
}

func newOwner(r metav1.OwnerReference) owner {
	return owner{
		apiVersion: unique.Make(r.APIVersion), kind: unique.Make(r.Kind), name: r.Name, uid: r.UID,
		controller: newOptionalBool(r.Controller), blockOwnerDeletion: newOptionalBool(r.BlockOwnerDeletion),
	}
}

func (o owner) reference() metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: o.apiVersion.Value(), Kind: o.kind.Value(), Name: o.name, UID: o.uid,
		Controller: o.controller.pointer(), BlockOwnerDeletion: o.blockOwnerDeletion.pointer(),
	}
}

type optionalBool struct{ set, value bool }

func newOptionalBool(p *bool) optionalBool {
	return optionalBool{set: p != nil, value: ptr.Deref(p, false)}
}

func (b optionalBool) pointer() *bool {
	if !b.set {
		return nil
	}
	return ptr.To(b.value)
}
