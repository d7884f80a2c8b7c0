package input

import "fmt"

// A parser needs some hundred bytes for each value, so the size of a file alone does not bound its cost.
const (
	maxPunctuation = 250_000
	maxValues      = 80_000 // in one YAML document
	maxDocuments   = 5_000
	maxObjects     = 1_000
	maxDuplicates  = 20
	maxDepth       = 64
	// maxAliasMiB is how much aliases may add to a file.
	maxAliasMiB = 1
)

var errTooManyDocuments = fmt.Errorf("holds more than the limit of %d documents", maxDocuments)

// checkDensity comes before any parser. In YAML and JSON, each of these characters starts two values at most.
func checkDensity(text []byte) error {
	count := 0
	for i, c := range text {
		switch c {
		case ',', ':', '[', '{', '?':
			count++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	if count > maxPunctuation {
		return fmt.Errorf("is too dense: it has more than the limit of %d commas, colons, brackets and list dashes", maxPunctuation)
	}
	return nil
}
