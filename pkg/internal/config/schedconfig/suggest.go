package schedconfig

import (
	"fmt"
	"slices"
	"strings"
)

// Suggest returns the known name that is nearest to got, or "" if none is near.
func Suggest(got string, known []string) string {
	best, bestDistance := "", min(max(len(got)/3, 1), 3)+1
	for _, name := range known {
		if max(len(got)-len(name), len(name)-len(got)) >= bestDistance {
			continue
		}
		if d := editDistance(strings.ToLower(got), strings.ToLower(name)); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	return best
}

func didYouMean(got string, known []string) string {
	name := Suggest(got, known)
	if name == "" {
		// People shorten long names: BalancedAllocation, Preemption.
		holders := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
			return len(got) < 5 || !strings.Contains(strings.ToLower(name), strings.ToLower(got))
		})
		if len(holders) != 1 {
			return ""
		}
		name = holders[0]
	}
	return "; did you mean " + name + "?"
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	d, cells := make([][]int, len(a)+1), make([]int, (len(a)+1)*(len(b)+1))
	for i := range d {
		d[i], cells = cells[:len(b)+1], cells[len(b)+1:]
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}

// CheckChoice returns "" for an allowed value, and otherwise a complaint that names the choices and a near miss.
func CheckChoice[T ~string](value T, allowed ...T) string {
	if slices.Contains(allowed, value) {
		return ""
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fmt.Sprintf("must be one of %s, not %q%s", strings.Join(names, ", "), value, didYouMean(string(value), names))
}
