package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

func splitYAML(text []byte, check *guard.YAML) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	var inspector inspector
	for range maxDocuments + 1 {
		var node yamlv3.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, errors.Join(inspector.duplicates...)
		} else if err != nil {
			return nil, fmt.Errorf("is neither YAML nor JSON: %w%s", err, likelyCause(text))
		}
		if err := check.CheckNode(&node); err != nil {
			return nil, err
		}
		inspector.values = 0
		if err := inspector.walk(&node, 0, false); errors.Is(err, errKey) {
			return nil, fmt.Errorf("%w%s", err, likelyCause(text))
		} else if err != nil {
			return nil, err
		}
		if len(inspector.duplicates) > 0 {
			continue // The file is refused, and only further duplicates are of interest.
		}
		// kubectl reads YAML 1.1, in which an unquoted yes is true. Its converter has the last word, so
		// that a file means here what it will mean on the cluster.
		plain, err := yamlv3.Marshal(&node)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", node.Line, err)
		}
		document, err := yaml.YAMLToJSON(plain)
		if err != nil {
			return nil, fmt.Errorf("the document at line %d cannot be expressed in JSON, as Kubernetes needs; check its keys, tags and merges", node.Line)
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
	return nil, errTooManyDocuments
}

// pasteMistakes are what copying from a page, a chat or a chart leaves in a file, and the parser does not name.
var pasteMistakes = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`(?m)^[^#\n"']*(\{\{|\{%)`), "is an unrendered template; render it first, as with helm template"},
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

var (
	errKey    = errors.New("a key must be plain text")
	notFinite = regexp.MustCompile(`(?i)^[-+]?\.(inf|nan)$`)
)

// inspector finds duplicate keys, and what would be too large once expanded, while lines are still known.
type inspector struct {
	values     int
	duplicates []error
}

func (in *inspector) walk(node *yamlv3.Node, depth int, aliased bool) error {
	if depth > maxDepth {
		return fmt.Errorf("line %d: is nested more than %d levels deep", node.Line, maxDepth)
	}
	if in.values++; in.values > maxValues {
		return fmt.Errorf("line %d: is too dense: with its aliases expanded, the document has more than the limit of %d keys and values", node.Line, maxValues)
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
	case node.Kind == yamlv3.ScalarNode && node.Tag == "!!float" && notFinite.MatchString(node.Value):
		return fmt.Errorf("line %d: %s is not a number that Kubernetes can store", node.Line, node.Value)
	case node.Kind == yamlv3.MappingNode && !aliased:
		if err := in.checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := in.walk(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) checkKeys(mapping *yamlv3.Node) error {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content) && i < maxValues; i += 2 {
		switch key := mapping.Content[i]; {
		case key.Kind == yamlv3.MappingNode || key.Kind == yamlv3.SequenceNode || key.Tag == "!!null":
			return fmt.Errorf("line %d: %w", key.Line, errKey)
		case key.Style == 0 && strings.HasPrefix(key.Value, "\u00a0"):
			return fmt.Errorf("line %d: is indented with a no-break space; use a plain one", key.Line)
		case lines[key.Value] == 0:
			lines[key.Value] = key.Line
		case len(in.duplicates) == maxDuplicates:
			return errors.Join(append(in.duplicates, errors.New("there are more duplicate keys"))...)
		default:
			in.duplicates = append(in.duplicates, fmt.Errorf("line %d: duplicate key %.100q, first set at line %d", key.Line, key.Value, lines[key.Value]))
		}
	}
	return nil
}
