// Package figures has what the benchmarks of `make bench` share. They report, and fail only if they cannot measure.
package figures

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Report prints one figure, on a line that is easy to find in the output.
func Report(measure, format string, args ...any) {
	fmt.Printf("FIGURE %s: %s\n", measure, fmt.Sprintf(format, args...))
}

// Median is the middle one of some durations, or the mean of the middle two.
func Median(durations []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(durations))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Spread describes some durations by their median and range.
func Spread(durations []time.Duration) string {
	return fmt.Sprintf("median %.3g s of %d (%.3g to %.3g)",
		Median(durations).Seconds(), len(durations), slices.Min(durations).Seconds(), slices.Max(durations).Seconds())
}

var residentLine = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

// ResidentMiB is a process's resident memory, mapped files included.
func ResidentMiB(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	match := residentLine.FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("process %d has no resident memory: %s", pid, strings.TrimSpace(string(status)))
	}
	kiB, err := strconv.ParseFloat(string(match[1]), 64)
	return kiB / 1024, err
}
