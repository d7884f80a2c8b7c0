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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

// listedVersion is the resource version of every object in a list. A scheduler ignores a change to a volume or a claim
// unless its version is higher than the last one, and those of the real cluster may be as high as any.
const listedVersion = 1

// Bound returns an encoded pod with a node.
func Bound(pod snapshot.Object, node string) snapshot.Object {
	pod.Data = merged(pod.Data, podSpecField, podNodeNameField, node)
	return pod
}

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

func (e encoder) object(object snapshot.Object, version int) ([]byte, error) {
	if !snapshot.Builtin(e.kind) {
		return object.Data, nil
	}
	if object.Data = merged(object.Data, metadataField, resourceVersionField, strconv.Itoa(version)); e.protobuf {
		return append(envelope(e.kind, len(object.Data)), object.Data...), nil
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
			item, err := e.object(object, listedVersion)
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
	size, suffix := len(metadata), merged(nil, metadataField, resourceVersionField, strconv.Itoa(listedVersion))
	for _, object := range objects {
		size += protowire.SizeTag(listItemsField) + protowire.SizeBytes(len(object.Data)+len(suffix))
	}
	_, _ = w.Write(append(envelope(kind, size), metadata...))
	for _, object := range objects {
		_, _ = w.Write(fieldHeader(listItemsField, len(object.Data)+len(suffix)))
		_, _ = w.Write(object.Data)
		_, _ = w.Write(suffix)
	}
	return w.Flush()
}

func (e encoder) writeEvent(to io.Writer, change event, version int) error {
	object, err := e.object(change.object, version)
	if err != nil {
		return err
	}
	event := &metav1.WatchEvent{Type: string(change.kind), Object: runtime.RawExtension{Raw: object}}
	if !e.protobuf {
		return json.NewEncoder(to).Encode(event)
	}
	frame, err := event.Marshal()
	if err == nil {
		_, err = to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	}
	return err
}
