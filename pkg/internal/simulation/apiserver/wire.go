package apiserver

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Objects go out as they are stored. client-go's codecs would need them decoded, which for a list of all pods
// takes several times the memory of everything else. These are the few numbers of Kubernetes' protobuf that this needs.
const (
	protobufMagic = "k8s\x00"

	envelopeRawField     protowire.Number = 2
	listItemsField       protowire.Number = 2
	metadataField        protowire.Number = 1
	resourceVersionField protowire.Number = 6
	podSpecField         protowire.Number = 2
	podNodeNameField     protowire.Number = 10
)

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// merged sets a string in a nested message. A decoder merges a message that occurs twice, and the later string wins.
func merged(message []byte, outer, inner protowire.Number, value string) []byte {
	nested := protowire.AppendString(protowire.AppendTag(nil, inner, protowire.BytesType), value)
	return slices.Concat(message, fieldHeader(outer, len(nested)), nested)
}

func fieldHeader(number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), uint64(size))
}

// envelope is what precedes a message of the given size.
func envelope(kind schema.GroupVersionKind, size int) []byte {
	typeMeta, _ := (&runtime.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}).Marshal() // Two strings cannot fail.
	return slices.Concat([]byte(protobufMagic), fieldHeader(1, len(typeMeta)), typeMeta, fieldHeader(envelopeRawField, size))
}

// encoder writes one kind in the format that a request accepts.
type encoder struct {
	kind     schema.GroupVersionKind
	protobuf bool
}

func encoderFor(r *http.Request, kind schema.GroupVersionKind) encoder {
	return encoder{kind: kind, protobuf: snapshot.Builtin(kind) && strings.Contains(r.Header.Get("Accept"), runtime.ContentTypeProtobuf)}
}

func (e encoder) contentType() string {
	if e.protobuf {
		return runtime.ContentTypeProtobuf
	}
	return runtime.ContentTypeJSON
}

func (e encoder) object(object snapshot.Object) ([]byte, error) {
	switch {
	case e.protobuf:
		return append(envelope(e.kind, len(object.Data)), object.Data...), nil
	case !snapshot.Builtin(e.kind):
		return object.Data, nil
	}
	decoded, err := snapshot.Decode(e.kind, object)
	if err != nil {
		return nil, err
	}
	return json.Marshal(decoded)
}

func (e encoder) writeList(to io.Writer, objects []snapshot.Object, version int) error {
	w, kind := bufio.NewWriterSize(to, 64<<10), e.kind // Its first error is kept for Flush.
	if kind.Kind != "" {
		kind.Kind += "List"
	}
	if !e.protobuf {
		fmt.Fprintf(w, `{"apiVersion":%q,"kind":%q,"metadata":{"resourceVersion":"%d"},"items":[`, kind.GroupVersion(), kind.Kind, version)
		for i, object := range objects {
			item, err := e.object(object)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "%s%s", ","[:min(i, 1)], item)
		}
		fmt.Fprint(w, "]}")
		return w.Flush()
	}
	metadata, err := (&metav1.ListMeta{ResourceVersion: strconv.Itoa(version)}).Marshal()
	if err != nil {
		return err
	}
	metadata = append(fieldHeader(metadataField, len(metadata)), metadata...)
	size := len(metadata)
	for _, object := range objects {
		size += protowire.SizeTag(listItemsField) + protowire.SizeBytes(len(object.Data))
	}
	_, _ = w.Write(append(envelope(kind, size), metadata...))
	for _, object := range objects {
		_, _ = w.Write(fieldHeader(listItemsField, len(object.Data)))
		_, _ = w.Write(object.Data)
	}
	return w.Flush()
}

// event encodes a change to a pod. An informer takes a pod with an unchanged version for no change.
func (e encoder) event(kind watch.EventType, pod snapshot.Object, version int) ([]byte, error) {
	pod.Data = merged(pod.Data, metadataField, resourceVersionField, strconv.Itoa(version))
	object, err := e.object(pod)
	if err != nil {
		return nil, err
	}
	event := &metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: object}}
	if !e.protobuf {
		return json.Marshal(event)
	}
	frame, err := event.Marshal()
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...), err
}
