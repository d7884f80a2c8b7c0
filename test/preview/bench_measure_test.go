//go:build bench

package preview_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
)

type measurement struct {
	report previews.Report
	took   time.Duration
	// ourMiB and schedulersMiB add up each process's own peak, which is at least what they ever held together.
	ourMiB, schedulersMiB float64
	// cpu is that of all processes, and ourShare the part of it that is not the schedulers'.
	cpu      time.Duration
	ourShare float64
}

func (m measurement) totalMiB() float64 { return m.ourMiB + m.schedulersMiB }

func (m measurement) String() string {
	return fmt.Sprintf("%.1f s; %.0f MiB, of which ours %.0f; %.1f s of CPU, of which ours %.0f%%", m.took.Seconds(), m.totalMiB(), m.ourMiB, m.cpu.Seconds(), 100*m.ourShare)
}

// The fields of /proc/PID/stat, counted from the state on.
const (
	stateField, parentField  = 0, 1
	ownTimeField, reapedTime = 11, 13
	tick                     = 10 * time.Millisecond
)

// statOf is nil for a process that has gone.
func statOf(pid string) []string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	if _, fields, found := strings.Cut(string(stat), ") "); found {
		return strings.Fields(fields)
	}
	return nil
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64) // The kernel wrote it.
	return value
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// family has the peak memory in MiB of a process and of its children.
type family struct {
	parent    string
	peaks     map[string]float64
	strangers map[string]bool
}

func (f family) look() {
	paths, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, path := range paths {
		pid := filepath.Base(path)
		if _, known := f.peaks[pid]; !known && !f.strangers[pid] {
			stat := statOf(pid)
			f.strangers[pid] = pid != f.parent && (stat == nil || stat[parentField] != f.parent)
		}
		if f.strangers[pid] {
			continue
		}
		// Until it execs, a child shows its parent's peak. So the last reading counts, not the highest.
		status, _ := os.ReadFile(path + "/status")
		if match := peakLine.FindSubmatch(status); match != nil {
			f.peaks[pid] = number(string(match[1])) / 1024
		}
	}
}

// measure reads the process's accounts before it is reaped, since wait4 adds its schedulers' to them.
func measure(t *testing.T, snapshot string, args ...string) (m measurement) {
	cmd := command(t, append([]string{"preview", "--snapshot", snapshot, "--scheduler-binary", scheduler(t), "--output=json"}, args...)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	processes := family{strconv.Itoa(cmd.Process.Pid), map[string]float64{}, map[string]bool{}}
	for turn := 0; m.took == 0; turn++ {
		if time.Sleep(tick); turn%5 == 0 {
			processes.look()
		}
		if stat := statOf(processes.parent); stat[stateField] == "Z" {
			ours, theirs := number(stat[ownTimeField])+number(stat[ownTimeField+1]), number(stat[reapedTime])+number(stat[reapedTime+1])
			m.took, m.cpu, m.ourShare = time.Since(start), time.Duration(ours+theirs)*tick, ours/(ours+theirs)
		}
	}
	for pid, peak := range processes.peaks {
		if pid == processes.parent {
			m.ourMiB = peak
		} else {
			m.schedulersMiB += peak
		}
	}
	_ = cmd.Wait() // The exit code is a verdict.
	if err := json.Unmarshal([]byte(stdout.String()), &m.report); err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return m
}
