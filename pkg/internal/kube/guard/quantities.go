// Package guard finds the small inputs that cost a decoder minutes or gigabytes: quantities such as 1e-1000000000,
// and YAML aliases that expand without bound. It must see the input before a decoder does. It is pure.
package guard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
)

// Unmarshal is json.Unmarshal after [Quantities].
func Unmarshal(data []byte, into any) error {
	if err := Quantities(data, into); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Quantities returns a [field.Error] if decoding JSON into a value would parse a quantity that is out of range. The same
// text in any other field, such as a commit's hash in a label, is no fault.
func Quantities(data []byte, into any) error {
	return eachOutOfRange(data, into, func(path *field.Path, value []byte, _ int) error { return refusal(path, value) })
}

// Ceiling is the largest power of ten in range. Like any larger quantity, it overflows a scheduler's integers.
const Ceiling = "1e100"

// Lower is [Quantities] for an object that a tenant may have stored. An API server accepts a quantity of any size,
// so one that is too large is replaced with [Ceiling]. It never returns one that is too fine.
func Lower(data []byte, into any) ([]byte, error) {
	var lowered []byte
	copied := 0
	err := eachOutOfRange(data, into, func(path *field.Path, value []byte, end int) error {
		text := unquote(value)
		if rangeOf(text) != tooLarge {
			return refusal(path, value)
		}
		sign := ""
		if text[0] == '-' {
			sign = "-"
		}
		lowered = fmt.Appendf(append(lowered, data[copied:end-len(value)]...), "%q", sign+Ceiling)
		copied = end
		return nil
	})
	if lowered == nil {
		return data, err
	}
	return append(lowered, data[copied:]...), err
}

func refusal(path *field.Path, value []byte) error {
	return field.Invalid(path, fmt.Sprintf("%.40s", unquote(value)), "must be a quantity with "+limits)
}

// unquote reads a value as Quantity.UnmarshalJSON does, which undoes no escapes.
func unquote(value []byte) []byte { return bytes.TrimSpace(bytes.Trim(value, `"`)) }

// eachOutOfRange goes by tokens, since a decoder parses both values of a key that is there twice.
func eachOutOfRange(data []byte, into any, found func(path *field.Path, value []byte, end int) error) error {
	// A decoder refuses invalid JSON before it parses any value.
	if into == nil || !mentionsOutOfRange(data) || !json.Valid(data) {
		return nil
	}
	w := walker{json.NewDecoder(bytes.NewReader(data)), found}
	w.UseNumber()
	return w.walk(nil, reflect.TypeOf(into))
}

type walker struct {
	*json.Decoder
	found func(path *field.Path, value []byte, end int) error
}

var anyType = reflect.TypeFor[any]()

func (w walker) walk(path *field.Path, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	isQuantity := t == reflect.TypeFor[resource.Quantity]()
	if kind := t.Kind(); isQuantity || kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice {
		var value json.RawMessage
		if err := w.Decode(&value); err != nil || !isQuantity || rangeOf(unquote(value)) == inRange {
			return err
		}
		return w.found(path, value, int(w.InputOffset()))
	}
	first, err := w.Token()
	if _, opens := first.(json.Delim); !opens {
		return err
	}
	for i := 0; w.More(); i++ {
		childPath, child := path.Index(i), anyType
		if t.Kind() != reflect.Struct {
			child = t.Elem()
		}
		if first == json.Delim('{') {
			token, err := w.Token()
			if err != nil {
				return err
			}
			key, _ := token.(string)
			if t.Kind() != reflect.Struct {
				childPath = path.Key(fmt.Sprintf("%.100s", key))
			} else if known, _, _, err := forkedjson.LookupPatchMetadataForStruct(t, key); err == nil {
				childPath, child = path.Child(key), known
			}
		}
		if err := w.walk(childPath, child); err != nil {
			return err
		}
	}
	_, err = w.Token()
	return err
}

// Numbers refuses a JSON number that is too fine. Decoded without a type, it would become 0 before [Quantities] saw it.
func Numbers(data []byte) error {
	if !mentionsOutOfRange(data) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var key string
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token := token.(type) {
		case string:
			key = token
		case json.Number:
			if err := checkNumber(string(token)); err != nil {
				return fmt.Errorf("after %.100q: %w", key, err)
			}
		}
	}
	return nil
}
