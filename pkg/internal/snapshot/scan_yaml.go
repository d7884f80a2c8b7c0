package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// batchBytes is how much of a list is parsed at once. An alias cannot reach an anchor in an earlier batch.
const batchBytes = 1 << 20

var (
	documentMarker = regexp.MustCompile(`\A(---|\.\.\.)(\s|\z)`)
	itemsKey       = regexp.MustCompile(`\A["']?items["']?:\s*(#.*\s*)?\z`)
	typeKey        = regexp.MustCompile(`\A(apiVersion|kind):`)
)

// yamlDocument cuts a document's items into batches by their indentation. Every YAML parser builds a whole
// document in memory, at many times its size.
type yamlDocument struct {
	document
	// lines are those not yet parsed. The first is number firstLine of the file, counting from 0.
	lines     []byte
	firstLine int
	// firstKey is apiVersion or kind, if the document starts with one of them.
	firstKey         []byte
	started, inItems bool
	// mayEndEarly is true if other text can follow the first value's end: it is indented, in brackets, or has no line feeds.
	mayEndEarly bool
	// itemsAt is where in lines the items begin, and dash is how each does. It is nil before the first.
	itemsAt int
	dash    []byte
}

func (s *scanner) scanYAML(text io.Reader) error {
	reader := bufio.NewReaderSize(text, bufferBytes)
	d := &yamlDocument{document: document{scanner: s}}
	for number := 0; ; number++ {
		line, err := reader.ReadBytes('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			return d.end()
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		marker := documentMarker.Match(line[:min(len(line), 4)])
		// Appending the output of kubectl to a file leaves no marker between the documents.
		if marker || d.firstKey != nil && bytes.HasPrefix(line, d.firstKey) {
			if err := d.end(); err != nil {
				return err
			}
			d, s.pieceLeft = &yamlDocument{document: document{scanner: s}, firstLine: number}, maxPieceBytes
		}
		if marker {
			line = bytes.TrimLeft(line[3:], " \t")
		}
		if err := d.addLine(line); err != nil {
			return err
		}
	}
}

func (d *yamlDocument) addLine(line []byte) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	isItem := len(content) > 1 && content[0] == '-' && content[1] <= ' '
	if !d.started {
		d.mayEndEarly = indent > 0 || bytes.IndexAny(content, "{[") == 0 || bytes.Count(line, []byte("\r")) > 1
	}
	switch {
	case len(bytes.TrimSpace(content)) == 0 || content[0] == '#':
	case !d.started && line[0] == '%':
		line = []byte("\n") // A directive belongs to the marker that follows.
	case isItem && d.dash == nil && (d.inItems || !d.started):
		d.started, d.inItems, d.itemsAt, d.dash = true, true, len(d.lines), bytes.Clone(line[:indent+1])
	case isItem && d.inItems && bytes.HasPrefix(line, d.dash) && len(d.lines)-d.itemsAt > batchBytes:
		if err := d.parseBatch(); err != nil {
			return err
		}
	case !d.started || indent == 0 && !isItem:
		if !d.started {
			d.started, d.firstKey = true, typeKey.Find(line)
		}
		d.inItems, d.dash = itemsKey.Match(line), nil
	case d.dash == nil:
		d.inItems = false
	}
	d.lines = append(d.lines, line...)
	return nil
}

func (d *yamlDocument) parseBatch() error {
	batch := d.lines[d.itemsAt:]
	decoder, _, err := d.parseYAML(batch, d.firstLine+bytes.Count(d.lines[:d.itemsAt], []byte("\n")))
	if err != nil {
		return err
	}
	d.lines, d.firstLine = d.lines[:d.itemsAt], d.firstLine+bytes.Count(batch, []byte("\n"))
	return d.readItems(decoder)
}

func (d *yamlDocument) end() error {
	decoder, first, err := d.parseYAML(d.lines, d.firstLine)
	if err == nil && d.mayEndEarly && hasMore(d.lines) {
		return fmt.Errorf("has more after the end of the document that starts at line %d; separate documents with ---, and end lines with a line feed", d.firstLine+1)
	}
	if err == nil {
		err = d.read(decoder, first)
	}
	// YAML that is cut short often still parses. kubectl prints a list's kind after its items.
	if err == nil && d.fields["apiVersion"] != nil && (d.hasItems || len(d.fields) == 1) && !isList(d.text("kind")) {
		return fmt.Errorf("%w: it ends without kind: List", errCutShort)
	}
	return err
}

// parseYAML returns the text as JSON, of which the first token has been read.
func (s *scanner) parseYAML(text []byte, firstLine int) (*json.Decoder, json.Token, error) {
	before := *s.yaml
	converted, err := toJSON(text, s.yaml)
	if err != nil {
		// The parser counts lines from the start of what it is given.
		_, located := toJSON(append(bytes.Repeat([]byte("\n"), firstLine), text...), &before)
		return nil, nil, cmp.Or(located, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(converted))
	first, err := decoder.Token()
	return decoder, first, err
}

func toJSON(text []byte, check *guard.YAML) ([]byte, error) {
	if err := check.Check(text); err != nil {
		return nil, err
	}
	converted, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, fmt.Errorf("is neither YAML nor JSON: %w", err)
	}
	return converted, nil
}

// hasMore says whether text follows the first value, which is all that parseYAML reads.
func hasMore(text []byte) bool {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	return decoder.Decode(&yamlv3.Node{}) == nil && !errors.Is(decoder.Decode(&yamlv3.Node{}), io.EOF)
}
