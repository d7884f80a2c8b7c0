package serving

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/prometheus/client_golang/prometheus"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

// lookAgain bounds the wait for what may change without an event: a refusal, or a replica on a lost node.
const lookAgain = 30 * time.Second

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
	failing       *prometheus.GaugeVec
}

func newRegistrar(options Options) *registrar {
	return &registrar{
		options: options,
		owner:   rbacinformers.NewFilteredClusterRoleInformer(options.Kube, 0, nil, cluster.Named(options.Owner)),
		queue:   factory.NewSyncContext("Registrations", options.Log),
		failing: newFailingMetric(),
	}
}

func (r *registrar) add(registration Registration) Registered {
	resource, _ := meta.UnsafeGuessKindToResource(registration.Kind)
	informer := dynamicinformer.NewFilteredDynamicInformer(r.options.Dynamic, resource, metav1.NamespaceAll, 0, nil, cluster.Named(registration.Name)).Informer()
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
			for _, encoded := range stringsNamed(live.Object, "caBundle") {
				bundle, _ := base64.StdEncoding.DecodeString(encoded) // What cannot be decoded trusts nobody.
				bundles = append(bundles, bundle)
			}
		}
	}
	return bundles
}

// stringsNamed finds the fields of a name, which each kind of registration keeps in another place.
func stringsNamed(value any, name string) (found []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, stringsNamed(item, name)...)
		}
	case map[string]any:
		for key, item := range value {
			if text, ok := item.(string); ok && key == name {
				found = append(found, text)
			}
			found = append(found, stringsNamed(item, name)...)
		}
	}
	return found
}

// keep creates and changes nothing while known returns false.
func (r *registrar) keep(ctx context.Context, known func() (Target, bool)) {
	syncAll := func(ctx context.Context, syncContext factory.SyncContext) error {
		target, ready := known()
		owner := only[rbacv1.ClusterRole](r.owner)
		// Without its owner the operator is being uninstalled, and the garbage collector takes over.
		if !ready || owner == nil {
			return nil
		}
		var errs []error
		for _, registration := range r.registrations {
			err := registration.sync(ctx, target, owner)
			if ctx.Err() != nil {
				break
			}
			r.report(registration, err)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s %s: %w", registration.Kind.Kind, registration.Name, err))
			}
		}
		if target.Plain || len(errs) > 0 {
			syncContext.Queue().AddAfter(factory.DefaultQueueKey, lookAgain)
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
	options := metav1.ApplyOptions{FieldManager: target.Service.Name, Force: true}
	_, err = w.client.Apply(ctx, w.Name, want, options)
	if apierrors.IsInvalid(err) && live != nil {
		if err = w.overwrite(ctx, want, options.FieldManager); err == nil {
			_, err = w.client.Apply(ctx, w.Name, want, options)
		}
	}
	if err == nil {
		w.applied = want
	}
	return err
}

// overwrite replaces all but the metadata. An apply keeps the fields of others, and some of those exclude ours, as
// insecureSkipTLSVerify does a caBundle, and a url a service.
func (w *watchedRegistration) overwrite(ctx context.Context, want *unstructured.Unstructured, manager string) error {
	var operations []PatchOperation
	for field, value := range want.Object {
		if field != "metadata" {
			operations = append(operations, PatchOperation{Op: "add", Path: "/" + field, Value: value})
		}
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	_, err = w.client.Patch(ctx, w.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
	return err
}

// only returns the object of an informer that was narrowed by [cluster.Named], or nil.
func only[T any](informer cache.SharedIndexInformer) *T {
	if objects := informer.GetStore().List(); len(objects) > 0 {
		return objects[0].(*T)
	}
	return nil
}
