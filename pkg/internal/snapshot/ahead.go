package snapshot

import (
	"encoding/json"
	"regexp"
	"runtime"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A batch is large enough to be worth a goroutine, and small enough for a few to be held decoded.
const (
	batchItems     = 128
	batchItemBytes = 1 << 20
)

// startsWithKind matches an object as kubectl and API servers print it.
var startsWithKind = regexp.MustCompile(`\A\{\s*(?:"apiVersion":\s*"([\w./-]+)",\s*"kind":\s*"(\w+)"|"kind":\s*"(\w+)",\s*"apiVersion":\s*"([\w./-]+)")`)

// item is one object of a list. object is set if it could be decoded ahead of its turn, as the kind that it seems to be.
type item struct {
	data   json.RawMessage
	kind   schema.GroupVersionKind
	object apiObject
}

type batch struct {
	items   []item
	decoded chan struct{}
}

// readItems decodes the items on all cores, and uses them in order.
func (d *document) readItems(decoder *json.Decoder) (err error) {
	d.hasItems = true
	var ahead []batch
	for more := true; more || len(ahead) > 0; {
		if more {
			var next batch
			next, err = d.readBatch(decoder)
			ahead, more = append(ahead, next), err == nil && decoder.More()
		}
		if more && len(ahead) <= runtime.GOMAXPROCS(0) {
			continue
		}
		// What is wrong with an earlier item is reported before a later error of the text.
		<-ahead[0].decoded
		for _, one := range ahead[0].items {
			if err := d.addItem(one); err != nil {
				return err
			}
		}
		ahead = ahead[1:]
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}

func (d *document) readBatch(decoder *json.Decoder) (b batch, err error) {
	for size := 0; len(b.items) < batchItems && size < batchItemBytes && decoder.More(); {
		var data json.RawMessage
		if err = decoder.Decode(&data); err != nil {
			break
		}
		b.items, size, d.pieceLeft = append(b.items, item{data: data}), size+len(data), maxPieceBytes
	}
	b.decoded = make(chan struct{})
	go func(implied schema.GroupVersionKind, strict bool) {
		defer close(b.decoded)
		for i := range b.items {
			b.items[i].decode(implied, strict)
		}
	}(d.itemKind(), d.strict)
	return b, err
}

func (i *item) decode(kind schema.GroupVersionKind, strict bool) {
	if match := startsWithKind.FindSubmatch(i.data[:min(len(i.data), 200)]); match != nil {
		kind = schema.FromAPIVersionAndKind(string(match[1])+string(match[4]), string(match[2])+string(match[3]))
	}
	if i.kind = current(kind); Builtin(i.kind) && !unread.Has(i.kind.Kind) {
		if object, err := unmarshal(i.kind, i.data, strict); err == nil {
			i.object = object
		}
	}
}
