package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kjson "sigs.k8s.io/json"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// splitDocuments returns each document of a file as JSON. It leaves out empty ones, and refuses duplicate keys.
func (f *finder) splitDocuments(data []byte) ([]json.RawMessage, error) {
	text := asUTF8(data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	if err := checkDensity(text); err != nil {
		return nil, err
	}
	documents, isJSON := splitJSON(text)
	if !isJSON {
		return splitYAML(text, &f.yaml)
	}
	if len(documents) > maxDocuments {
		return nil, errTooManyDocuments
	}
	for _, document := range documents {
		duplicates, err := kjson.UnmarshalStrict(document, new(any), kjson.DisallowDuplicateFields)
		if err := errors.Join(append(duplicates[:min(len(duplicates), maxDuplicates)], err, guard.Numbers(document))...); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func asUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // These decoders replace what they cannot read.
	return text
}

// splitJSON exists because YAML parsers refuse some JSON: surrogate pairs, and one object after another.
func splitJSON(text []byte) (documents []json.RawMessage, isJSON bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var document json.RawMessage
		if err := decoder.Decode(&document); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		if document[0] != '{' && document[0] != '[' {
			return nil, false
		}
		documents = append(documents, document)
	}
}

func (f *finder) decodeDocuments(data []byte) ([]any, error) {
	raw, err := f.splitDocuments(data)
	if err != nil {
		return nil, err
	}
	documents := make([]any, len(raw))
	for i := range raw {
		if err := utiljson.Unmarshal(raw[i], &documents[i]); err != nil {
			return nil, err
		}
	}
	return documents, nil
}
