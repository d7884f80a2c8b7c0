// Package input reads the files that commands are given: YAML or JSON, as any editor saves it.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "sigs.k8s.io/json"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// Read returns the content of a file, or of stdin for "-". It refuses more than limitMiB.
// Errors do not repeat the file's name.
func Read(name string, stdin io.Reader, limitMiB int64) ([]byte, error) {
	if name != Stdin {
		file, err := os.Open(name)
		if err != nil {
			return nil, withoutPath(err)
		}
		defer func() { _ = file.Close() }()
		stdin = file
	}
	data, err := io.ReadAll(io.LimitReader(stdin, limitMiB<<20+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if int64(len(data)) > limitMiB<<20 {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", limitMiB)
	}
	return data, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Documents returns each document of a file as JSON. It leaves out empty ones, and refuses duplicate keys.
func Documents(data []byte) ([]json.RawMessage, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("is not text: %w", err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	documents, isJSON := splitJSON(text)
	if !isJSON {
		return splitYAML(text)
	}
	for _, document := range documents {
		duplicates, err := kjson.UnmarshalStrict(document, new(any), kjson.DisallowDuplicateFields)
		if err := errors.Join(append(duplicates, err)...); err != nil {
			return nil, err
		}
	}
	return documents, nil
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
