package printer

import (
	"errors"
	"io"
	"strings"
	"unicode"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// DocumentsAsYAML prints YAML documents with separators between them.
func DocumentsAsYAML(w io.Writer, documents [][]byte) error {
	for i, document := range documents {
		if i > 0 {
			Line(w, "---")
		}
		if err := YAML(w, document); err != nil {
			return err
		}
	}
	return nil
}

// YAML prints one document, with its unprintable characters escaped and its values unchanged. The encoder
// lets some through, such as the marks of direction, and YAML reads an escape only between double quotes.
func YAML(w io.Writer, document []byte) error {
	if !needsEscapes(string(document)) {
		_, err := w.Write(document)
		return err
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(document, &root); err != nil {
		return err
	}
	quoteUnprintable(&root)
	var quoted strings.Builder
	encoder := yamlv3.NewEncoder(&quoted)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(&root), encoder.Close()); err != nil {
		return err
	}
	return Text(w, quoted.String())
}

func quoteUnprintable(node *yamlv3.Node) {
	if needsEscapes(node.Value) {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnprintable(child)
	}
}

// needsEscapes says whether Text would change a text.
func needsEscapes(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
}

// RedactedYAML encodes a value with every inline private key hidden.
func RedactedYAML(value any) ([]byte, error) {
	document, err := yaml.Marshal(value)
	if err != nil {
		return nil, err
	}
	return schedconfig.Redact(document)
}
