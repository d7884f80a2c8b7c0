package guard

import (
	"bytes"
	"errors"
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
)

// maxDepth is the parser's own limit, which an alias within its anchor would exceed.
const maxDepth = 10_000

// YAML checks documents that share one allowance for their aliases. The zero value allows no alias.
type YAML struct {
	// AliasMiB is how much the aliases of all documents may add.
	AliasMiB int
	added    int
}

// Check takes the first document of a text in UTF-8. It may leave a syntax error for the decoder to find.
func (y *YAML) Check(text []byte) error {
	if (!mentions(text, '&') || !mentions(text, '*')) && !mentionsOutOfRange(text) {
		return nil
	}
	var document yamlv3.Node
	if err := yamlv3.Unmarshal(text, &document); err != nil {
		return fmt.Errorf("is neither YAML nor JSON: %w", err)
	}
	return y.CheckNode(&document)
}

// mentions says whether a word starts with the sign of an anchor or an alias.
func mentions(text []byte, sign byte) bool {
	for from := 0; ; {
		n := bytes.IndexByte(text[from:], sign)
		at := from + n
		if n < 0 || at+1 == len(text) {
			return false
		}
		if next := text[at+1]; (at == 0 || !isAlphanumeric(text[at-1])) && (isAlphanumeric(next) || next == '-' || next == '_') {
			return true
		}
		from = at + 1
	}
}

// CheckNode refuses aliases that exceed the allowance, and the numbers that [Numbers] does.
func (y *YAML) CheckNode(document *yamlv3.Node) error { return y.walk(document, 0, false) }

func (y *YAML) walk(node *yamlv3.Node, depth int, aliased bool) error {
	if aliased {
		if y.added += len(node.Value) + 2; y.added > y.AliasMiB<<20 {
			return fmt.Errorf("its aliases expand to more than the limit of %d MiB", y.AliasMiB)
		}
	}
	switch {
	case depth > maxDepth:
		return errors.New("is nested too many levels deep; does an alias stand within its own anchor?")
	case node.Kind == yamlv3.AliasNode:
		return y.walk(node.Alias, depth+1, true)
	case node.Tag == "!!float" && !aliased:
		if err := checkNumber(node.Value); err != nil {
			return fmt.Errorf("line %d: %w", node.Line, err)
		}
	}
	for _, child := range node.Content {
		if err := y.walk(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}
