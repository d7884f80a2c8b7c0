package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// failure is why a revision must not serve.
type failure struct {
	cause string
	// outside is true if the cause may go away without an edit, so that the revision is worth trying again.
	outside bool
	// hung is true for a leader that keeps the lease, and does nothing with it.
	hung bool
}

var (
	klogHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ [^ \]]+\] `)
	panicLine  = regexp.MustCompile(`^(panic|fatal error): `)
	errorLine  = regexp.MustCompile(`(?m)^([EF]\d{4} |[Ee]rror: |panic: |fatal error: )`)
	anyLine    = regexp.MustCompile(`\S`)

	missingAccess = regexp.MustCompile(`is forbidden|could not find the requested resource|no matches for kind`)
	outsideCause  = regexp.MustCompile(missingAccess.String() + `|(?i)with extender at URL|Post \\?"http|dial tcp|connection re(fused|set)|` +
		`no such host|timeout|timed out|deadline exceeded|leaderelection lost|etcdserver|failed calling webhook|running Bind plugin|\bEOF\b|http2: `)
)

// lastWords picks from a log the line that best says why the scheduler stopped.
func lastWords(log string) string {
	return cmp.Or(lastLine(log, panicLine), lastLine(log, errorLine), lastLine(log, anyLine))
}

// lastLine returns the last line that matches, without klog's header: its time would change every message.
func lastLine(log string, pattern *regexp.Regexp) string {
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if pattern.MatchString(line) {
			return clip(klogHeader.ReplaceAllString(line, ""))
		}
	}
	return ""
}

// clip makes another program's words fit on one line of a condition.
func clip(text string) string {
	const limit = 1000
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.TrimSuffix(strings.ToValidUTF8(text, ""), ".")
}
