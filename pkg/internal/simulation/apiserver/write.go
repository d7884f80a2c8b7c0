package apiserver

import (
	"errors"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// VerbFilter is the verb of a call to the server's own extender, which passes no node.
const VerbFilter = "filter"

const maxBody = 16 << 20

// Write is a request of a scheduler that is not a read. The server changes nothing for it. Whoever receives it must call
// one of the methods that answer it.
type Write struct {
	Verb        string
	Resource    schema.GroupVersionResource
	Subresource string
	Key         types.NamespacedName
	Body        []byte

	request request
	answer  chan func(http.ResponseWriter) error
}

func serveWrite(w http.ResponseWriter, r request) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if err != nil {
		return err
	}
	write := &Write{
		Verb: r.Verb, Resource: r.resource, Subresource: r.Subresource, Key: r.key(), Body: body,
		request: r, answer: make(chan func(http.ResponseWriter) error, 1),
	}
	select {
	case r.client.writes <- write:
		return (<-write.answer)(w)
	case <-r.Context().Done():
		return nil
	}
}

// Decode reads the object of a create or an update.
func (w *Write) Decode(into runtime.Object) error {
	return runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), w.Body, into)
}

// Succeed answers without an object.
func (w *Write) Succeed() {
	w.answer <- func(to http.ResponseWriter) error {
		if w.Verb == VerbFilter {
			return writeJSON(to, http.StatusOK, extenderv1.ExtenderFilterResult{NodeNames: &[]string{}})
		}
		to.Header().Set("Content-Type", runtime.ContentTypeJSON)
		if w.Verb == "patch" {
			_, err := io.WriteString(to, "{}")
			return err
		}
		return writeJSON(to, http.StatusOK, metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess})
	}
}

// SucceedWith answers with the stored object of a name, and first tells the client of the store's changes.
func (w *Write) SucceedWith(name string) {
	w.request.client.Send()
	w.answer <- func(to http.ResponseWriter) error { return writeCurrent(to, w.request, name) }
}

// Forget answers as if the object had been stored.
func (w *Write) Forget() {
	w.answer <- func(to http.ResponseWriter) error {
		if w.Verb != "create" && w.Verb != "update" {
			return apierrors.NewNotFound(w.Resource.GroupResource(), w.Key.Name)
		}
		to.Header().Set("Content-Type", w.request.Header.Get("Content-Type"))
		_, err := to.Write(w.Body)
		return err
	}
}

// Refuse answers with an error.
func (w *Write) Refuse() {
	w.answer <- func(http.ResponseWriter) error {
		return apierrors.NewForbidden(w.Resource.GroupResource(), w.Key.Name, errors.New("the rehearsal only asked"))
	}
}
