package snapshot

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// apiObject is a pointer to an API type, or an unstructured object.
type apiObject interface {
	metav1.Object
	runtime.Object
}

// identity tells one object from all others, whatever its version.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identityOf(kind schema.GroupVersionKind, namespace, name string) identity {
	if k, found := known(kind.GroupKind()); found && k.is(clusterScoped) {
		namespace = ""
	} else if found {
		namespace = cmp.Or(namespace, metav1.NamespaceDefault)
	}
	return identity{current(kind).GroupKind(), namespace, name}
}

func ownerOf(object metav1.Object, reference metav1.OwnerReference) identity {
	return identityOf(schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind), object.GetNamespace(), reference.Name)
}

func (id identity) uid() types.UID {
	sum := sha256.Sum256([]byte(id.kind.String() + "/" + id.namespace + "/" + id.name))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// identify gives an object the namespace, the UIDs and the resourceVersion that it lacks.
func identify(kind schema.GroupVersionKind, object metav1.Object) {
	id := identityOf(kind, object.GetNamespace(), object.GetName())
	object.SetNamespace(id.namespace)
	if object.GetUID() == "" {
		object.SetUID(id.uid())
	}
	if resourceVersionOf(object) == 0 {
		object.SetResourceVersion("1")
	}
	references := object.GetOwnerReferences()
	for i, reference := range references {
		if reference.UID == "" {
			references[i].UID = ownerOf(object, reference).uid()
			object.SetOwnerReferences(references)
		}
	}
}

// resourceVersionOf is 0 if the object has none that is a number.
func resourceVersionOf(object metav1.Object) uint64 {
	number, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	if err != nil {
		return 0
	}
	return number
}

func sortObjects(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
