package reconcile

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// ChildClient is the part of a typed client that keeps children.
type ChildClient[C Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (C, error)
	Create(ctx context.Context, child C, opts metav1.CreateOptions) (C, error)
	Update(ctx context.Context, child C, opts metav1.UpdateOptions) (C, error)
	Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error
}

// ChildOptions adjusts how one kind of child is kept.
type ChildOptions[C Object] struct {
	// Namespace is set if the informer covers only that one. A type may be registered once for each namespace,
	// and once without one for all the others.
	Namespace string
	// CreateOnly children are created and pruned but never updated. It suits pods.
	CreateOnly bool
	// Preserve, if set, copies fields that others own, such as a ServiceAccount's pull secrets, into what is about
	// to be written over live. It must not change live.
	Preserve func(want, live C)
}

// ChildKind is a type of child, with the means to watch and write it. Make one with [Child].
type ChildKind struct {
	goType     reflect.Type
	informer   cache.SharedIndexInformer
	client     func(namespace string) ChildClient[Object]
	namespace  string
	createOnly bool
	preserve   func(want, live Object)
}

// Child describes the children of type C. The caller starts the informer. It may be filtered by a label that the
// handler puts on every child, and may drop managedFields, but must keep the rest of each object.
func Child[C Object](informer cache.SharedIndexInformer, client func(namespace string) ChildClient[C], opts ChildOptions[C]) ChildKind {
	return ChildKind{
		goType:     reflect.TypeFor[C](),
		informer:   informer,
		client:     func(namespace string) ChildClient[Object] { return anyClient[C]{client(namespace)} },
		namespace:  opts.Namespace,
		createOnly: opts.CreateOnly,
		preserve: func(want, live Object) {
			if opts.Preserve != nil {
				opts.Preserve(want.(C), live.(C))
			}
		},
	}
}

// anyClient hides a client's type, so that different kinds fit in one list.
type anyClient[C Object] struct {
	ChildClient[C]
}

func (c anyClient[C]) Get(ctx context.Context, name string, opts metav1.GetOptions) (Object, error) {
	return c.ChildClient.Get(ctx, name, opts)
}

func (c anyClient[C]) Create(ctx context.Context, child Object, opts metav1.CreateOptions) (Object, error) {
	return c.ChildClient.Create(ctx, child.(C), opts)
}

func (c anyClient[C]) Update(ctx context.Context, child Object, opts metav1.UpdateOptions) (Object, error) {
	return c.ChildClient.Update(ctx, child.(C), opts)
}

// childID tells one child from another.
type childID struct {
	cache.ObjectName
	goType reflect.Type
}

func idOf(child Object) childID {
	return childID{ObjectName: cache.MetaObjectToName(child), goType: reflect.TypeOf(child)}
}

// kind comes from the Go type, because typed clients leave TypeMeta empty.
func (id childID) kind() string {
	return id.goType.Elem().Name()
}

func (id childID) String() string {
	return id.kind() + " " + id.ObjectName.String()
}
