package schedconfig

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

const keyDataField = "keyData"

// Redact returns a document as YAML, with every inline private key hidden. That includes documents held in
// strings, such as a ConfigMap's data and kubectl's last-applied annotation.
func Redact(yamlOrJSON []byte) ([]byte, error) {
	var document any
	if err := utilyaml.Unmarshal(yamlOrJSON, &document); err != nil {
		return nil, fmt.Errorf("reading the document to redact: %w", err)
	}
	return yaml.Marshal(redact(document))
}

func redact(value any) any {
	switch value := value.(type) {
	case object:
		for key, child := range value {
			// A refused spec is printed too, and may have the key in the wrong case.
			if strings.EqualFold(key, keyDataField) && child != nil {
				value[key] = "REDACTED"
			} else {
				value[key] = redact(child)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = redact(item)
		}
	case string:
		return redactEmbedded(value)
	}
	return value
}

func redactEmbedded(text string) string {
	var embedded object
	if !strings.Contains(text, keyDataField) {
		return text
	}
	// Text with aliases is hidden whole, since it may be too large to read.
	if new(guard.YAML).Check([]byte(text)) != nil {
		return "REDACTED"
	}
	if utilyaml.Unmarshal([]byte(text), &embedded) != nil {
		return text
	}
	if reflect.DeepEqual(redact(runtime.DeepCopyJSON(embedded)), embedded) {
		return text // A message that names the field can parse as YAML too.
	}
	marshal := yaml.Marshal
	if json.Valid([]byte(text)) {
		marshal = json.Marshal
	}
	redacted, err := marshal(redact(embedded))
	if err != nil {
		return "REDACTED"
	}
	return string(redacted)
}
