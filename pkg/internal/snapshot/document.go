package snapshot

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// A list that Write made has the API server's version, its source's gaps, and the resources that it could not list.
	serverVersionField = "serverVersion"
	gapsField          = "gaps"
	forbiddenField     = "forbidden"

	maxListDepth = 4
)

// document is one object, or one list whose items are used as they come.
type document struct {
	*scanner
	// fields lacks the items. It is nil for a bare array.
	fields   map[string]json.RawMessage
	hasItems bool
	items    int64
	depth    int
	// waiting has the items that came without a kind before the list's own, compressed since they may be a cluster's pods.
	waiting    bytes.Buffer
	compressor *flate.Writer
}

func isList(kind string) bool { return strings.HasSuffix(kind, "List") }

// text is empty for a field that is absent or is not a string.
func (d *document) text(field string) string {
	var text string
	if value, found := d.fields[field]; !found || json.Unmarshal(value, &text) != nil {
		return ""
	}
	return text
}

// itemKind is empty unless the document is a typed list, such as a PodList.
func (d *document) itemKind() schema.GroupVersionKind {
	if kind, found := strings.CutSuffix(d.text("kind"), "List"); found && kind != "" {
		return schema.FromAPIVersionAndKind(d.text("apiVersion"), kind)
	}
	return schema.GroupVersionKind{}
}

func (d *document) addItem(one item) error {
	item := []byte(one.data)
	if err := d.ctx.Err(); err != nil {
		return err
	}
	if item[0] != '{' {
		if d.strict || isList(d.text("kind")) && string(item) != "null" {
			return fmt.Errorf("has an item that is not an object: %.40s", item)
		}
		return nil
	}
	err := d.decode(one, d.itemKind())
	if errors.Is(err, errIsList) {
		return d.addList(item)
	}
	d.items++
	if !errors.Is(err, errNoKind) {
		return err
	}
	if d.compressor == nil {
		if d.compressor, err = flate.NewWriter(&d.waiting, flate.BestSpeed); err != nil {
			return err
		}
	}
	_, err = d.compressor.Write(item)
	return err
}

func (d *document) addList(list []byte) error {
	if d.depth == maxListDepth {
		return fmt.Errorf("has lists nested more than %d deep", maxListDepth)
	}
	decoder := json.NewDecoder(bytes.NewReader(list))
	first, err := decoder.Token()
	if err != nil {
		return err
	}
	return (&document{scanner: d.scanner, depth: d.depth + 1}).read(decoder, first)
}

func (d *document) finish() error {
	if d.text("kind") == "Status" && d.text("status") == metav1.StatusFailure && !d.strict {
		d.signs.addf("The API server's error %.200q stands in %s in place of objects.", d.text("message"), d.file)
		return nil
	}
	if !d.hasItems {
		object, err := json.Marshal(d.fields)
		if err != nil {
			return err
		}
		if err = d.decode(item{data: object}, schema.GroupVersionKind{}); errors.Is(err, errNoKind) {
			return d.decodeByGuess(object)
		} else if errors.Is(err, errIsList) {
			d.found = true
			return nil
		}
		return err
	}
	d.found = d.found || isList(d.text("kind"))
	if recorded := d.text(serverVersionField); recorded != "" {
		d.serverVersion = recorded
	}
	err := d.finishWaiting()
	d.noteList()
	return err
}

func (d *document) finishWaiting() error {
	if d.compressor == nil {
		return nil
	}
	if err := d.compressor.Close(); err != nil {
		return err
	}
	decoder, kind := json.NewDecoder(flate.NewReader(&d.waiting)), d.itemKind()
	var data json.RawMessage
	for d.ctx.Err() == nil {
		switch err := decoder.Decode(&data); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		err := d.decode(item{data: data}, kind)
		if errors.Is(err, errNoKind) {
			err = d.decodeByGuess(data)
		}
		if err != nil {
			return err
		}
	}
	return d.ctx.Err()
}

// decodeByGuess is for an object whose kind is written nowhere.
func (d *document) decodeByGuess(data []byte) error {
	if d.strict {
		return errNoKind
	}
	name, kind := guessKind(data, d.named)
	switch {
	case !kind.Empty():
		return d.decode(item{data: data}, kind)
	case name != "" && isList(d.text("kind")):
		return fmt.Errorf("has an item %q without a kind; add its apiVersion and kind", name)
	}
	return nil
}
