package cmd

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitTrouble = 2
)

// errReported fails a command that has already said why.
var errReported = errors.New("already reported")

// usageError is a mistake on the command line that only the command itself can see.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// troubleError is a failure of diff, whose exit code 1 means a difference.
type troubleError struct{ error }

func (e troubleError) Unwrap() error { return e.error }

func printError(w io.Writer, err error) {
	prefix := "error: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		printLine(w, "%s%s", prefix, strings.ReplaceAll(line, "\t", "  "))
		prefix = "  "
	}
}
