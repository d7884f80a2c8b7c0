package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// number groups the digits of a count in thousands.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func count(n int, noun string) string { return countRange(exactly(n), noun) }

func countRange(r report.Range, noun string) string {
	switch {
	case r.Min != r.Max:
		return fmt.Sprintf("%s to %s %ss", number(r.Min), number(r.Max), noun)
	case r.Min == 1:
		return "1 " + noun
	default:
		return number(r.Min) + " " + noun + "s"
	}
}

// series joins items as a sentence does.
func series(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// capped returns the first items, and how many more there are.
func capped[T any](items []T, limit int) (shown []T, more int) {
	shown = items[:min(limit, len(items))]
	return shown, len(items) - len(shown)
}

// excerpt bounds a message, since an extender may answer with a whole page.
func excerpt(message string) string {
	const limit = 600
	if runes := []rune(message); len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return message
}
