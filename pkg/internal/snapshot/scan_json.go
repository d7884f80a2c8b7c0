package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

func (s *scanner) scanJSON(text io.Reader) error {
	decoder := json.NewDecoder(text)
	for {
		first, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = (&document{scanner: s}).read(decoder, first)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("%w: it ends in the middle of its JSON", errCutShort)
		}
		if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
			return fmt.Errorf("is not valid JSON after byte %d: %w", decoder.InputOffset(), err)
		}
		if err != nil {
			return err
		}
		s.pieceLeft = maxPieceBytes
	}
}

// read takes the rest of a JSON value that starts with a token.
func (d *document) read(decoder *json.Decoder, first json.Token) error {
	var err error
	switch first {
	case nil:
		return nil
	case json.Delim('['):
		err = d.readItems(decoder)
	case json.Delim('{'):
		err = d.readFields(decoder)
	default:
		return errors.New("holds text that is not a Kubernetes object; save objects with kubectl get -o json or -o yaml")
	}
	if err != nil {
		return err
	}
	return d.finish()
}

func (d *document) readFields(decoder *json.Decoder) error {
	d.fields = map[string]json.RawMessage{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if kind := d.text("kind"); key == "items" && (kind == "" || isList(kind)) {
			err = d.readItemsField(decoder)
		} else {
			var value json.RawMessage
			err = decoder.Decode(&value)
			d.fields[key] = value
		}
		if err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func (d *document) readItemsField(decoder *json.Decoder) error {
	switch token, err := decoder.Token(); {
	case err != nil:
		return err
	case token == nil:
		d.hasItems = true
		return nil
	case token == json.Delim('['):
		return d.readItems(decoder)
	default:
		return errors.New("has items that are not a list")
	}
}
