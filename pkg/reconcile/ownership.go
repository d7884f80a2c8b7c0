package reconcile

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
)

const (
	// ownerAnnotation is KIND.GROUP/KEY.
	ownerAnnotation    = "kubescheduler.operator.openshift.io/owner"
	ownerUIDAnnotation = "kubescheduler.operator.openshift.io/owner-uid"

	ownerIndex = ownerUIDAnnotation
)

// ForeignError says that the name of a wanted child is taken by an object that is not the owner's.
// Match it with [errors.As] and a variable of type *ForeignError.
type ForeignError struct {
	Kind, Namespace, Name string
}

func (e *ForeignError) Error() string {
	return fmt.Sprintf("%s %s already exists and belongs to something else; it is left as it is until it is deleted",
		e.Kind, cache.NewObjectName(e.Namespace, e.Name))
}

// OwnedBy reports whether child was applied for this owner, and not merely for one of the same name.
func OwnedBy(child, owner metav1.Object) bool {
	return ownedByUID(child, owner.GetUID())
}

func ownedByUID(child metav1.Object, uid types.UID) bool {
	recorded, ok := child.GetAnnotations()[ownerUIDAnnotation]
	return ok && recorded == string(uid)
}

func ownerAnnotations(kind schema.GroupKind, key string, uid types.UID) map[string]string {
	return map[string]string{ownerAnnotation: kind.String() + "/" + key, ownerUIDAnnotation: string(uid)}
}

// ownerKey returns the key of a child's owner, if that is of the given kind.
func ownerKey(child metav1.Object, kind schema.GroupKind) (string, bool) {
	return strings.CutPrefix(child.GetAnnotations()[ownerAnnotation], kind.String()+"/")
}

func indexByOwner(informer cache.SharedIndexInformer) {
	if _, shared := informer.GetIndexer().GetIndexers()[ownerIndex]; shared {
		return
	}
	if err := informer.AddIndexers(cache.Indexers{ownerIndex: func(obj any) ([]string, error) {
		if child, ok := obj.(metav1.Object); ok {
			if uid, ok := child.GetAnnotations()[ownerUIDAnnotation]; ok {
				return []string{uid}, nil
			}
		}
		return nil, nil
	}}); err != nil {
		utilruntime.HandleError(fmt.Errorf("indexing children by owner: %w", err))
	}
}
