// Package wording has what all messages share: counting, listing, clipping, and picking a line from a log. It is pure.
package wording

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	klogHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ [^ \]]+\] `)
	panicLine  = regexp.MustCompile(`^(panic|fatal error): `)
	errorLine  = regexp.MustCompile(`(?m)^([EF]\d{4} |[Ee]rror: |panic: |fatal error: )`)
	anyLine    = regexp.MustCompile(`\S`)
)

// LastWords picks from a log the line that best says why the scheduler stopped.
func LastWords(log string) string {
	return cmp.Or(LastLine(log, panicLine), LastLine(log, errorLine), LastLine(log, anyLine))
}

// LastLine returns the last line that matches, without klog's header: its time would change every message.
func LastLine(log string, pattern *regexp.Regexp) string {
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if pattern.MatchString(line) {
			return Clip(klogHeader.ReplaceAllString(line, ""))
		}
	}
	return ""
}

// Clip makes another program's words fit on one line of a condition.
func Clip(text string) string {
	const limit = 1000
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	return strings.TrimSuffix(strings.ToValidUTF8(Truncate(text, limit), ""), ".")
}

// Truncate keeps so many bytes of a text, and marks that there were more.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// HasError says whether a log has a line that is marked as an error.
func HasError(log string) bool { return errorLine.MatchString(log) }
