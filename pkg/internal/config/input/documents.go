package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kjson "sigs.k8s.io/json"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// splitDocuments returns each document of a file as JSON. It leaves out empty ones, and refuses duplicate keys.
func (f *finder) splitDocuments(data []byte) ([]json.RawMessage, error) {
	text := asUTF8(data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, ErrNotText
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
	text, _ := io.ReadAll(Text(bytes.NewReader(data))) // Neither reader can fail.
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

// decode returns what can be read of a document, and what is wrong with the rest.
func decode[T any](document map[string]any, version schema.GroupVersion) (*T, []schedconfig.Problem, error) {
	// A status comes with kubectl get, perhaps from a newer operator, and applying the file ignores it.
	delete(document, "status")
	problems := schedconfig.CheckFields[T](document)
	if got, _ := document["apiVersion"].(string); got != version.String() {
		wrong := schedconfig.Problem{Path: "apiVersion", Message: fmt.Sprintf("must be %s, not %q", version, got)}
		problems = schedconfig.JoinProblems(problems, []schedconfig.Problem{wrong})
	}
	readable, err := json.Marshal(document)
	if err != nil {
		return nil, nil, err
	}
	object := new(T)
	return object, problems, utiljson.Unmarshal(readable, object)
}

func decodeAssignment[T any, P interface {
	*T
	Object
}](document map[string]any) (Assignment, error) {
	object, problems, err := decode[T](document, v1alpha1.GroupVersion)
	return Assignment{Object: P(object), Errors: problems}, err
}
