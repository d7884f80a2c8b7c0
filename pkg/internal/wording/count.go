package wording

import (
	"fmt"
	"strconv"
	"strings"
)

// Number groups the digits of a count in thousands.
func Number[N int | int32](n N) string {
	if n < 1000 {
		return strconv.Itoa(int(n))
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count takes a noun whose plural ends in s.
func Count[N int | int32](n N, noun string) string { return Number(n) + " " + Plural(n, noun) }

// Plural is the noun of Count alone.
func Plural[N int | int32](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Series joins items as a sentence does.
func Series(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// FirstFew names so many items, and counts the rest.
func FirstFew(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}
