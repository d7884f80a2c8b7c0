// Package snapshot reads a cluster's objects, from the cluster itself or from files, and holds them compactly.
package snapshot

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Source is where a rehearsal reads a cluster from. It has no way to write.
type Source interface {
	// List returns all objects of a resource, in the order of their namespaces and names. Each has a UID, a numeric
	// resourceVersion and the API server's defaults. A resource that is absent is empty.
	List(ctx context.Context, resource schema.GroupVersionResource) (List, error)
	// Resources says which resources there are, for a plugin that asks discovery.
	Resources(ctx context.Context) ([]*metav1.APIResourceList, error)
	// Gaps returns a full sentence for each sign that objects are missing, such as a list without its last page. It
	// does not compare objects with one another. A live cluster has none.
	Gaps() []string
	// Saved is true of files, which may lack objects that the cluster had.
	Saved() bool
}

// List is the objects of one kind.
type List struct {
	// Kind is empty only for a custom resource of which nothing is known.
	Kind    schema.GroupVersionKind
	Objects []Object
}

// Object is an object in its encoded form, which takes a fifth of the memory of the decoded one.
type Object struct {
	Namespace, Name string
	// Data is protobuf, without an envelope, for a kind that is Builtin. Otherwise it is JSON. It is never changed.
	Data []byte
}

// Message is an object of a kind that is Builtin.
type Message interface {
	runtime.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Builtin says whether client-go has a type for a kind.
func Builtin(kind schema.GroupVersionKind) bool { return scheme.Scheme.Recognizes(kind) }

// Encode takes a typed object of a kind that is Builtin, or else an unstructured one.
func Encode(object runtime.Object) (Object, error) {
	meta, ok := object.(metav1.Object)
	if !ok {
		return Object{}, fmt.Errorf("%T has no metadata", object)
	}
	encoded := Object{Namespace: meta.GetNamespace(), Name: meta.GetName()}
	var err error
	if message, ok := object.(Message); ok {
		encoded.Data, err = message.Marshal()
	} else {
		encoded.Data, err = json.Marshal(object)
	}
	return encoded, err
}

// Decode is the reverse of Encode, and sets the object's apiVersion and kind.
func Decode(kind schema.GroupVersionKind, object Object) (runtime.Object, error) {
	if !Builtin(kind) {
		decoded := &unstructured.Unstructured{}
		return decoded, decoded.UnmarshalJSON(object.Data)
	}
	decoded, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, err
	}
	message, ok := decoded.(Message)
	if !ok {
		return nil, fmt.Errorf("%s has no protobuf form", kind)
	}
	decoded.GetObjectKind().SetGroupVersionKind(kind)
	return decoded, message.Unmarshal(object.Data)
}
