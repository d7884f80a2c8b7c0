package apiserver

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// serveRead heeds only the name among field selectors.
func serveRead(w http.ResponseWriter, r request) error {
	r.client.waiting.Add(1)
	defer func() {
		r.client.heardAt.Store(time.Now().UnixNano())
		r.client.waiting.Add(-1)
	}()
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	t := r.client.store.table(r.resource)
	if t.err != nil {
		select {
		case r.client.failed <- t.err:
		default:
		}
		return t.err
	}
	if r.Verb == "get" {
		return writeCurrent(w, r, r.Name)
	}
	var objects []snapshot.Object
	var version int
	r.client.with(r.resource, func(v *view) {
		v.flush()
		objects, version, v.listed = sorted(t.objects, v.private), v.version(), true
	})
	objects = slices.DeleteFunc(objects, func(object snapshot.Object) bool { return !r.selects(t.kind, object, selector) })
	encoder := encoderFor(r.Request, t.kind)
	w.Header().Set("Content-Type", encoder.contentType())
	return encoder.writeList(w, objects, version)
}

// writeCurrent answers with an object of the request's resource, as the client sees it.
func writeCurrent(w http.ResponseWriter, r request, name string) error {
	object, version := snapshot.Object{Namespace: r.Namespace, Name: name}, 0
	r.client.with(r.resource, func(v *view) { object.Data, version = v.get(KeyOf(object)), v.version() })
	if object.Data == nil {
		return apierrors.NewNotFound(r.resource.GroupResource(), name)
	}
	encoder := encoderFor(r.Request, r.client.store.table(r.resource).kind)
	data, err := encoder.object(object, version)
	if err == nil {
		w.Header().Set("Content-Type", encoder.contentType())
		_, err = w.Write(data)
	}
	return err
}

func (r request) selects(kind schema.GroupVersionKind, object snapshot.Object, selector labels.Selector) bool {
	if r.Namespace != "" && object.Namespace != "" && object.Namespace != r.Namespace || r.Name != "" && object.Name != r.Name {
		return false
	}
	if selector.Empty() {
		return true
	}
	decoded, err := snapshot.Decode(kind, object)
	return err == nil && selector.Matches(labels.Set(decoded.(metav1.Object).GetLabels()))
}

func serveWatch(w http.ResponseWriter, r request) error {
	query := r.URL.Query()
	if query.Get("sendInitialEvents") == "true" {
		// As with an API server that cannot stream lists, an informer then lists and watches.
		return apierrors.NewBadRequest("sendInitialEvents is not supported")
	}
	selector, err := labels.Parse(query.Get("labelSelector"))
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	after, _ := strconv.Atoi(query.Get("resourceVersion"))
	sent, kept := &after, false
	r.client.with(r.resource, func(v *view) {
		if kept = after >= v.first && after <= v.version(); kept {
			v.watches[sent] = true
		}
	})
	if !kept {
		return apierrors.NewResourceExpired("too old resource version")
	}
	defer r.client.with(r.resource, func(v *view) { delete(v.watches, sent) })
	encoder := encoderFor(r.Request, r.client.store.table(r.resource).kind)
	w.Header().Set("Content-Type", encoder.contentType()+";stream=watch")
	for version := after; ; {
		var events []event
		var changed <-chan struct{}
		r.client.with(r.resource, func(v *view) { *sent, events, changed = version, v.events[version-v.first:], v.changed })
		for _, e := range events {
			if version++; !r.selects(encoder.kind, e.object, selector) {
				continue
			}
			if err := encoder.writeEvent(w, e, version); err != nil {
				return err
			}
		}
		if len(events) > 0 {
			continue
		}
		if err := http.NewResponseController(w).Flush(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return nil
		}
	}
}
