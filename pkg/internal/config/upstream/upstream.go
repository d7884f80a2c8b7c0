// Package upstream knows the feature gates, extension points and plugins of each supported minor's kube-scheduler.
// make upstream generates its files from the real binaries.
package upstream

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// The supported minors of Kubernetes 1.
const (
	OldestMinor = 31
	NewestMinor = 37
)

// Scheduler is one minor's kube-scheduler. It is shared, so callers must not change it.
type Scheduler struct {
	Gates   map[string]Gate
	Plugins map[string]Plugin
	// Points are the extension points besides multiPoint, as a file spells them.
	Points []string
}

// Gate is a feature gate.
type Gate struct {
	// Stage is ALPHA, BETA, GA or DEPRECATED.
	Stage string
	// A scheduler exits if it is given a Locked gate with any value but Default.
	Default, Locked bool
}

// Plugin is one of the stock plugins.
type Plugin struct {
	// Default says whether it runs while no feature gate is set.
	Default bool
	Weight  int64
	Points  []string
}

//go:embed minors
var files embed.FS

var schedulers = func() map[uint]func() Scheduler {
	loaders := map[uint]func() Scheduler{}
	for minor := uint(OldestMinor); minor <= NewestMinor; minor++ {
		loaders[minor] = sync.OnceValue(func() Scheduler { return load(minor) })
	}
	return loaders
}()

// Of returns a minor's scheduler. For one that is not supported, the nearest stands in.
func Of(minor uint) Scheduler { return schedulers[min(max(minor, OldestMinor), NewestMinor)]() }

// Minors returns the first and the last minor whose scheduler has something, or zeros if none does.
func Minors(has func(Scheduler) bool) (first, last uint) {
	for minor := uint(OldestMinor); minor <= NewestMinor; minor++ {
		if has(Of(minor)) {
			if last = minor; first == 0 {
				first = minor
			}
		}
	}
	return first, last
}

func load(minor uint) Scheduler {
	text, _ := files.ReadFile(fmt.Sprintf("minors/1.%d.txt", minor)) // A test reads every minor.
	s := Scheduler{Gates: map[string]Gate{}, Plugins: map[string]Plugin{}}
	for line := range strings.Lines(string(text)) {
		switch words := strings.Fields(line); words[0] {
		case "points":
			s.Points = words[1:]
		case "plugin":
			weight, _ := strconv.ParseInt(words[3], 10, 64)
			s.Plugins[words[1]] = Plugin{Default: words[2] == "default", Weight: weight, Points: words[4:]}
		case "gate":
			s.Gates[words[1]] = Gate{Stage: words[2], Default: words[3] == "on", Locked: len(words) > 4}
		}
	}
	return s
}
