package view

import (
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// maxMessage bounds a message, since an extender may answer with a whole page.
const maxMessage = 600

func countRange(r report.Range, noun string) string {
	if r.Min == r.Max {
		return wording.Count(r.Min, noun)
	}
	return wording.Number(r.Min) + " to " + wording.Number(r.Max) + " " + noun + "s"
}

// capped returns the first items, and how many more there are.
func capped[T any](items []T, limit int) (shown []T, more int) {
	shown = items[:min(limit, len(items))]
	return shown, len(items) - len(shown)
}
