package cmd

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

const (
	formatText = "text"
	formatJSON = "json"
	formatYAML = "yaml"
)

// printable escapes control characters, so that text from a file or a cluster can neither drive the
// terminal nor forge a line.
func printable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// printLine prints one printable line of diagnostics, whose loss there is no way to report.
func printLine(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

func printJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// encoding/json leaves DEL, the C1 controls and the marks of direction as they are.
	var escaped strings.Builder
	for _, r := range text.String() {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, escaped.String())
	return err
}

// outputFlag is -o, which takes one of a few formats.
type outputFlag struct {
	format  string
	allowed []string
}

// addOutputFlag gives a command -o, and returns where the choice will be. The first format is the default.
func addOutputFlag(command *cobra.Command, formats ...string) *string {
	flag := &outputFlag{format: formats[0], allowed: formats}
	command.Flags().VarP(flag, "output", "o", "output format: "+strings.Join(formats, " or "))
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return &flag.format
}

func (f *outputFlag) String() string { return f.format }
func (f *outputFlag) Type() string   { return "format" }

func (f *outputFlag) Set(format string) error {
	if !slices.Contains(f.allowed, format) {
		return fmt.Errorf("must be %s", strings.Join(f.allowed, " or "))
	}
	f.format = format
	return nil
}
