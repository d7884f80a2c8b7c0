// Package markup has what the reports share for terminals, Markdown and HTML. In each, users' text stays text.
package markup

import (
	_ "embed"
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// The values of -o for a report, besides those that every command has.
const (
	FormatMarkdown printer.Format = "markdown"
	FormatHTML     printer.Format = "html"
)

const textWidth = 110

// Wrap indents the later lines further, so that no message can pass for a line of ours.
func Wrap(out *strings.Builder, indent, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		switch {
		case line == "":
			line = indent + word
		case utf8.RuneCountInString(line+word) >= textWidth:
			out.WriteString(line + "\n")
			line = indent + "  " + word
		default:
			line += " " + word
		}
	}
	if line != "" {
		out.WriteString(line + "\n")
	}
}

// MarkdownRow spells out pipes. One ends a cell even inside a code span, and renderers disagree on backslashes before it.
func MarkdownRow(out *strings.Builder, label string, cells []string) {
	for _, cell := range append([]string{label}, cells...) {
		fmt.Fprintf(out, "| %s ", strings.ReplaceAll(cell, "|", `\x7c`))
	}
	out.WriteString("|\n")
}

// CodeSpan is the only place in which GitHub makes no link of an address, a mention or an issue's number.
func CodeSpan(text string) string {
	text = printer.Escape(text)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

//go:embed page.css
var styleSheet string

// PageStart opens a page that has no script and loads nothing.
func PageStart(title string) string {
	return fmt.Sprintf(`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>
%s</style>
</head>
<body>
<h1>%[1]s</h1>
`, title, styleSheet)
}

// PageEnd closes a page.
const PageEnd = "</body>\n</html>\n"

// EscapeHTML also spells out control characters.
func EscapeHTML(text string) string { return html.EscapeString(printer.Escape(text)) }

// Code is CodeSpan for HTML.
func Code(text string) string { return "<code>" + EscapeHTML(text) + "</code>" }

// PricesNote is empty if every node has a price that the user gave.
func PricesNote(prices report.Prices, quote func(string) string) string {
	if prices.Assumed {
		return "Prices are assumed: OpenCost's default rates, in US dollars. Give your own with " + quote("--prices") + "."
	}
	if len(prices.UnpricedNodes) == 0 {
		return ""
	}
	return "The price list lacks " + quote(wording.FirstFew(prices.UnpricedNodes, 5)) + ", for which OpenCost's default rates are assumed."
}

var plainWord = regexp.MustCompile(`^[\w./=:@-]+$`)

// ShellWord quotes text for a command that is printed.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
