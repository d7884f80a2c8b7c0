package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// scanner finds the objects of one file, and holds no more than a few at a time.
type scanner struct {
	ctx context.Context
	// use takes each object. Its kind is the one that current returns.
	use func(schema.GroupVersionKind, apiObject) error
	// strict refuses what a dump may well have: unknown fields and kinds, and documents that are not objects.
	strict bool
	// named is the kind that the file's path suggests, if any.
	named schema.GroupVersionKind
	file  string
	signs *signs
	yaml  *guard.YAML

	// previous is the kind of the last object.
	previous schema.GroupVersionKind
	// pieceLeft is how much more may be read before the next object ends.
	pieceLeft int64
	// found says that there was an object or a list, even an empty one.
	found         bool
	serverVersion string
}

// startsAsJSON is false for YAML in braces, whose keys have no quotes.
var startsAsJSON = regexp.MustCompile(`\A\s*(\[\s*)?(\{\s*("|\}|\z)|\]|\z)`)

// headOf returns the start of a text without consuming it.
func headOf(text *bufio.Reader) ([]byte, error) {
	head, err := text.Peek(bufferBytes)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}

func (s *scanner) scan(text *bufio.Reader) error {
	head, err := headOf(text)
	if err != nil {
		return err
	}
	if bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0 {
		return fmt.Errorf("%w; if it is an archive other than tar or gzip, unpack it first", input.ErrNotText)
	}
	read := s.scanYAML
	if startsAsJSON.Match(head) {
		read = s.scanJSON
	}
	s.pieceLeft = maxPieceBytes
	return read(meter{s.ctx, &withoutLogs{text: text}, &s.pieceLeft, errPieceTooLarge})
}
