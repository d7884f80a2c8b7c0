package nodes

import (
	"time"
)

// deadline is the time until a decision changes without any event, or zero if it never does.
type deadline time.Duration

// reached says whether a time has come, and otherwise brings the deadline forward to it.
func (d *deadline) reached(at, now time.Time) bool {
	left := deadline(at.Sub(now))
	if left > 0 && (*d == 0 || left < *d) {
		*d = left
	}
	return left <= 0
}
