package apiserver

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

const maxBody = 4 << 20

var (
	paths = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

	podResource    = corev1.SchemeGroupVersion.WithResource("pods")
	secretResource = corev1.SchemeGroupVersion.WithResource("secrets")
)

// request is one request of one scheduler.
type request struct {
	*http.Request
	*apirequest.RequestInfo
	client   *Client
	resource schema.GroupVersionResource
}

func (r request) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

func (r request) notFound() error { return apierrors.NewNotFound(r.resource.GroupResource(), r.Name) }

func (c *Cluster) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if err := c.serve(w, r); err != nil {
		status, ok := errors.AsType[*apierrors.StatusError](err)
		if !ok {
			status = apierrors.NewInternalError(err)
		}
		status.ErrStatus.APIVersion, status.ErrStatus.Kind = "v1", "Status"
		_ = writeJSON(w, int(status.ErrStatus.Code), status.ErrStatus) // The client has gone.
	}
}

func (c *Cluster) serve(w http.ResponseWriter, plain *http.Request) error {
	token := []byte(strings.TrimPrefix(plain.Header.Get("Authorization"), "Bearer "))
	n := slices.IndexFunc(c.clients, func(client *Client) bool { return subtle.ConstantTimeCompare([]byte(client.token), token) == 1 })
	if n < 0 {
		return apierrors.NewUnauthorized("no token of this rehearsal")
	}
	info, err := paths.NewRequestInfo(plain)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	r := request{plain, info, c.clients[n], schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}}
	if !info.IsResourceRequest {
		return c.discover(w, plain)
	}
	select {
	case <-r.client.admitted:
	case <-r.Context().Done():
		return nil
	}
	switch {
	case r.resource == secretResource:
		return apierrors.NewForbidden(r.resource.GroupResource(), r.Name, errors.New("a rehearsal reads no Secrets"))
	case info.Verb == "watch":
		return c.serveWatch(w, r)
	case info.Verb == "list" || info.Verb == "get":
		return c.serveRead(w, r)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	switch {
	case err != nil:
		return err
	case r.resource == podResource && r.Subresource == "binding":
		return c.serveBinding(w, r, body)
	case r.resource == podResource && r.Subresource == "status" && info.Verb == "patch":
		return c.serveStatus(w, r, body)
	case r.resource != podResource && (info.Verb == "create" || info.Verb == "update"):
		// Events and the like are taken, and forgotten.
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
		_, err = w.Write(body)
		return err
	default:
		return r.notFound()
	}
}

func (c *Cluster) serveRead(w http.ResponseWriter, r request) error {
	r.client.waiting.Add(1)
	defer func() {
		r.client.heardAt.Store(time.Now().UnixNano())
		r.client.waiting.Add(-1)
	}()
	list, version, err := c.read(r)
	if err != nil {
		return err
	}
	encoder := encoderFor(r.Request, list.Kind)
	w.Header().Set("Content-Type", encoder.contentType())
	if r.Verb == "list" {
		return encoder.writeList(w, list.Objects, version)
	}
	if len(list.Objects) == 0 {
		return r.notFound()
	}
	return writeObject(w, encoder, list.Objects[0])
}

// read returns the objects that a request selects. Of field selectors it heeds only the name.
func (c *Cluster) read(r request) (list snapshot.List, version int, err error) {
	if r.resource == podResource {
		list, version = c.listPods(r.client)
	} else if list, err = c.List(r.resource); err != nil {
		select {
		case c.failed <- err:
		default:
		}
		return list, 0, err
	}
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return list, 0, apierrors.NewBadRequest(err.Error())
	}
	if r.Namespace != "" || r.Name != "" || !selector.Empty() {
		list.Objects = slices.DeleteFunc(slices.Clone(list.Objects), func(object snapshot.Object) bool { return !r.selects(list.Kind, object, selector) })
	}
	return list, max(version, 1), nil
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

func (c *Cluster) serveWatch(w http.ResponseWriter, r request) error {
	query := r.URL.Query()
	if query.Get("sendInitialEvents") == "true" {
		// As with an API server that cannot stream lists, an informer then lists and watches.
		return apierrors.NewBadRequest("sendInitialEvents is not supported")
	}
	if r.resource != podResource {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		err := http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return err
	}
	selector, err := labels.Parse(query.Get("labelSelector"))
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	sent, _ := strconv.Atoi(query.Get("resourceVersion"))
	watcher := c.startWatch(r.client, sent)
	if watcher == nil {
		return apierrors.NewResourceExpired("too old resource version")
	}
	defer c.endWatch(watcher)
	encoder := encoderFor(r.Request, podKind)
	w.Header().Set("Content-Type", encoder.contentType()+";stream=watch")
	for {
		if err := http.NewResponseController(w).Flush(); err != nil {
			return err
		}
		events, changed := c.eventsAfter(watcher, sent)
		for _, e := range events {
			if sent++; e.only != nil && e.only != r.client || !r.selects(podKind, e.pod, selector) {
				continue
			}
			frame, err := encoder.event(e.kind, e.pod, sent)
			if err == nil {
				_, err = w.Write(frame)
			}
			if err != nil {
				return err
			}
		}
		if len(events) == 0 {
			select {
			case <-changed:
			case <-r.Context().Done():
				return nil
			}
		}
	}
}

func (c *Cluster) serveBinding(w http.ResponseWriter, r request, body []byte) error {
	binding := &corev1.Binding{}
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, binding); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if !c.bind(r.client, r.key(), binding.Target.Name) {
		return apierrors.NewForbidden(r.resource.GroupResource(), r.Name, errors.New("the rehearsal only asked"))
	}
	w.WriteHeader(http.StatusCreated)
	return nil
}

func (c *Cluster) serveStatus(w http.ResponseWriter, r request, body []byte) error {
	var patch struct {
		Status struct {
			Conditions []corev1.PodCondition `json:"conditions"`
		} `json:"status"`
	}
	if err := json.Unmarshal(body, &patch); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	pod, found := c.refuse(r.client, r.key(), patch.Status.Conditions)
	if !found {
		return r.notFound()
	}
	return writeObject(w, encoderFor(r.Request, podKind), pod)
}

func writeObject(w http.ResponseWriter, encoder encoder, object snapshot.Object) error {
	data, err := encoder.object(object)
	if err == nil {
		w.Header().Set("Content-Type", encoder.contentType())
		_, err = w.Write(data)
	}
	return err
}

func writeJSON[T any](w http.ResponseWriter, code int, value T) error {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.WriteHeader(code)
	return json.NewEncoder(w).Encode(value)
}
