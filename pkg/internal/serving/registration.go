package serving

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"

	"github.com/openshift/library-go/pkg/controller/factory"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/tools/cache"
)

// Registration is a webhook configuration or an APIService that points the API server at this server.
// The operator needs list, watch, create, patch and delete on it, and RBAC can limit all five to its name.
type Registration struct {
	Kind schema.GroupVersionKind
	Name string
	// Want returns the object, which needs no kind or name, or nil while there should be none.
	Want func(Target) runtime.Object
}

// Registered follows a Registration, on every replica.
type Registered struct {
	// Wake is to be called when the answer of Want may have changed.
	Wake func()
	// Informer has the object while it exists. The server runs it.
	Informer cache.SharedIndexInformer
}

// Absent is true if the object is known not to exist.
func (r Registered) Absent() bool {
	return r.Informer.HasSynced() && len(r.Informer.GetStore().ListKeys()) == 0
}

type watchedRegistration struct {
	Registration
	client   dynamic.ResourceInterface
	informer cache.SharedIndexInformer
	// applied is what this process last sent. Only the one worker of keep uses it.
	applied *unstructured.Unstructured
}

// registrar watches the registrations on every replica, and writes them on the leader.
type registrar struct {
	options       Options
	owner         cache.SharedIndexInformer
	registrations []*watchedRegistration
	queue         factory.SyncContext
}

func newRegistrar(options Options) *registrar {
	return &registrar{
		options: options,
		owner:   rbacinformers.NewFilteredClusterRoleInformer(options.Kube, 0, nil, named(options.Owner)),
		queue:   factory.NewSyncContext("Registrations", options.Log),
	}
}

func (r *registrar) add(registration Registration) Registered {
	resource, _ := meta.UnsafeGuessKindToResource(registration.Kind)
	informer := dynamicinformer.NewFilteredDynamicInformer(r.options.Dynamic, resource, metav1.NamespaceAll, 0, nil, named(registration.Name)).Informer()
	r.registrations = append(r.registrations, &watchedRegistration{Registration: registration, client: r.options.Dynamic.Resource(resource), informer: informer})
	return Registered{Wake: r.wake, Informer: informer}
}

func (r *registrar) wake() { r.queue.Queue().Add(factory.DefaultQueueKey) }

func (r *registrar) start(ctx context.Context, group *sync.WaitGroup) {
	group.Go(func() { r.owner.RunWithContext(ctx) })
	for _, registration := range r.registrations {
		group.Go(func() { registration.informer.RunWithContext(ctx) })
	}
}

func (r *registrar) informers() []factory.Informer {
	informers := []factory.Informer{r.owner}
	for _, registration := range r.registrations {
		informers = append(informers, registration.informer)
	}
	return informers
}

// bundles returns what the API server trusts at present.
func (r *registrar) bundles() [][]byte {
	var bundles [][]byte
	for _, registration := range r.registrations {
		if live := only[unstructured.Unstructured](registration.informer); live != nil {
			bundles = append(bundles, caBundles(live.Object)...)
		}
	}
	return bundles
}

// caBundles finds the fields of that name, which each kind of registration keeps in another place.
func caBundles(value any) (bundles [][]byte) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			bundles = append(bundles, caBundles(item)...)
		}
	case map[string]any:
		for key, item := range value {
			if encoded, ok := item.(string); ok && key == "caBundle" {
				bundle, _ := base64.StdEncoding.DecodeString(encoded) // What cannot be decoded trusts nobody.
				bundles = append(bundles, bundle)
			}
			bundles = append(bundles, caBundles(item)...)
		}
	}
	return bundles
}

// keep creates and changes nothing while bundle returns nil.
func (r *registrar) keep(ctx context.Context, bundle func() []byte) {
	syncAll := func(ctx context.Context, _ factory.SyncContext) error {
		target, owner := Target{Endpoint: r.options.Endpoint, CABundle: bundle()}, only[rbacv1.ClusterRole](r.owner)
		// Without its owner the operator is being uninstalled, and the garbage collector takes over.
		if target.CABundle == nil || owner == nil {
			return nil
		}
		var errs []error
		for _, registration := range r.registrations {
			if err := registration.sync(ctx, target, owner); err != nil {
				errs = append(errs, fmt.Errorf("%s %s: %w", registration.Kind.Kind, registration.Name, err))
			}
		}
		return errors.Join(errs...)
	}
	factory.New().WithSyncContext(r.queue).WithInformers(r.informers()...).WithSync(syncAll).ToController("Registrations", r.options.Log).Run(ctx, 1)
}

func (w *watchedRegistration) sync(ctx context.Context, target Target, owner *rbacv1.ClusterRole) error {
	live, object := only[unstructured.Unstructured](w.informer), w.Want(target)
	if object == nil {
		if live == nil {
			return nil
		}
		if err := w.client.Delete(ctx, w.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(content, "status")
	want := &unstructured.Unstructured{Object: content}
	want.SetGroupVersionKind(w.Kind)
	want.SetName(w.Name)
	want.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: owner.Name, UID: owner.UID}})
	// Fields that we do not set are left to others: some hosted control planes add selectors to every webhook.
	// So the live object does not show what is no longer wanted, such as a webhook, and only an apply removes it.
	if live != nil && equality.Semantic.DeepEqual(want, w.applied) && equality.Semantic.DeepDerivative(want.Object, live.Object) {
		return nil
	}
	// Unlike a plain creation, an apply has the name in its URL, where RBAC can see it.
	if _, err = w.client.Apply(ctx, w.Name, want, metav1.ApplyOptions{FieldManager: target.Service.Name, Force: true}); err == nil {
		w.applied = want
	}
	return err
}

// named narrows an informer to one object, which RBAC can grant by name.
func named(name string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
}

// only returns the object of an informer that was narrowed by named, or nil.
func only[T any](informer cache.SharedIndexInformer) *T {
	if objects := informer.GetStore().List(); len(objects) > 0 {
		return objects[0].(*T)
	}
	return nil
}
