package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

const (
	maxDepth = 64
	// maxAliasGrowth is how many bytes aliases may add to a file.
	maxAliasGrowth = 1 << 20
)

func splitYAML(text []byte) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	inspector := inspector{aliasBudget: maxAliasGrowth}
	for {
		var node yamlv3.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, errors.Join(inspector.duplicates...)
		} else if err != nil {
			return nil, fmt.Errorf("is neither YAML nor JSON: %w%s", err, likelyCause(text))
		}
		if err := inspector.walk(&node, 0, false); err != nil {
			return nil, err
		}
		// kubectl reads YAML 1.1, in which an unquoted yes is true. Its converter has the last word, so
		// that a file means here what it will mean on the cluster.
		plain, err := yamlv3.Marshal(&node)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", node.Line, err)
		}
		document, err := yaml.YAMLToJSON(plain)
		if err != nil {
			return nil, fmt.Errorf("the document at line %d cannot be expressed in JSON: %w", node.Line, err)
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
}

// pasteMistakes are what copying from a page or a chat leaves in a file, and the parser does not name.
var pasteMistakes = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^\s*//`), "is a // comment, which neither format has"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "has a no-break space; use a plain one"},
	{regexp.MustCompile(`(?m)^ *\t+ *[\w-]`), "is indented with a tab; use spaces"},
}

func likelyCause(text []byte) string {
	for _, mistake := range pasteMistakes {
		if at := mistake.pattern.FindIndex(text); at != nil {
			return fmt.Sprintf(" (line %d %s)", bytes.Count(text[:at[1]], []byte("\n"))+1, mistake.cause)
		}
	}
	return ""
}

// inspector finds duplicate keys, and what would be too large once expanded, while lines are still known.
type inspector struct {
	aliasBudget int
	duplicates  []error
}

func (in *inspector) walk(node *yamlv3.Node, depth int, aliased bool) error {
	if depth > maxDepth {
		return fmt.Errorf("line %d: is nested more than %d levels deep", node.Line, maxDepth)
	}
	if aliased {
		if in.aliasBudget -= len(node.Value) + 2; in.aliasBudget < 0 {
			return fmt.Errorf("its aliases expand to more than the limit of %d MiB", maxAliasGrowth>>20)
		}
	}
	// The encoder can misplace comments, and writes an empty value within braces as a string.
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	switch {
	case node.Kind == yamlv3.AliasNode:
		return in.walk(node.Alias, depth+1, true)
	case node.Kind == yamlv3.ScalarNode && node.Tag == "!!null":
		node.Value = "null"
	case node.Kind == yamlv3.ScalarNode && node.Style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) != 0:
		node.Style = yamlv3.DoubleQuotedStyle
	case node.Kind == yamlv3.MappingNode && !aliased:
		in.findDuplicates(node)
	}
	for _, child := range node.Content {
		if err := in.walk(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) findDuplicates(mapping *yamlv3.Node) {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if first, seen := lines[key.Value]; seen {
			in.duplicates = append(in.duplicates, fmt.Errorf("line %d: duplicate key %q, first set at line %d", key.Line, key.Value, first))
		} else {
			lines[key.Value] = key.Line
		}
	}
}
