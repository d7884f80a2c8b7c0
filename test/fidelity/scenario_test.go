package fidelity_test

import (
	"fmt"
	"slices"
)

// scenario is a small cluster, and an edit or a drill. It says what is created, and nothing about what should come of it.
type scenario struct {
	Seed      uint64
	Nodes     []node
	Workloads []workload
	// Attachments is how many volumes a node can have, and Volumes how many a zone has room for.
	Attachments, Volumes int
	Edit                 edit
	Drill                drill
}

// drill happens to the nodes that are Chosen.
type drill string

const (
	drain  drill = "drain"
	outage drill = "outage"
)

// node has its CPU in thousandths.
type node struct {
	Zone, Pool         string
	CPU, GPUs, Devices int
	Oddity             oddity
	Chosen             bool
}

type oddity string

const (
	tainted oddity = "tainted"
	// taintedLater and cordoned come about after today's pods were placed.
	taintedLater oddity = "taintedLater"
	cordoned     oddity = "cordoned"
	// These three have a pod of one CPU whose creator named the node.
	hasPinned      oddity = "hasPinned"
	hasTerminating oddity = "hasTerminating"
	hasResized     oddity = "hasResized"
)

type workload struct {
	Name          string
	Kind          kind
	Replicas, CPU int
	Strategy      strategy
	Traits        []trait
	// Budgets are the insides of YAML maps, each for the spec of a PodDisruptionBudget.
	Budgets []string
}

func (w workload) has(t trait) bool { return slices.Contains(w.Traits, t) }

type kind string

const (
	deployment  kind = "Deployment"
	replicaSet  kind = "ReplicaSet"
	statefulSet kind = "StatefulSet"
	daemonSet   kind = "DaemonSet"
	job         kind = "Job"
	cronJob     kind = "CronJob"
	barePod     kind = "Pod"
)

// strategy is the kind's default if it is empty.
type strategy string

const (
	surgeOne    strategy = "surgeOne"
	surgeAll    strategy = "surgeAll"
	noSurge     strategy = "noSurge"
	bothWays    strategy = "bothWays"
	recreate    strategy = "recreate"
	parallel    strategy = "parallel"
	partitioned strategy = "partitioned"
	// dormant is a CronJob that is suspended, or a Job that has finished.
	dormant strategy = "dormant"
)

var strategies = map[kind][]strategy{
	deployment:  {"", surgeOne, surgeAll, noSurge, bothWays, recreate},
	statefulSet: {"", "", parallel, partitioned},
	daemonSet:   {"", surgeOne},
	job:         {"", "", "", dormant},
	cronJob:     {"", "", "", dormant},
}

type trait string

const (
	apart            trait = "apart"
	apartByRevision  trait = "apartByRevision"
	apartByZone      trait = "apartByZone"
	spreadByHost     trait = "spreadByHost"
	spread           trait = "spread"
	spreadByRevision trait = "spreadByRevision"
	nearFirst        trait = "nearFirst"
	hostPort         trait = "hostPort"
	inPool           trait = "inPool"
	tolerant         trait = "tolerant"
	important        trait = "important"
	expendable       trait = "expendable"
	sandboxed        trait = "sandboxed"
	limited          trait = "limited"
	injected         trait = "injected"
	ruled            trait = "ruled"
	optedOut         trait = "optedOut"
	gpu              trait = "gpu"
	device           trait = "device"
	ephemeralVolume  trait = "ephemeralVolume"
	zonalVolume      trait = "zonalVolume"
	localVolume      trait = "localVolume"
	labelledVolume   trait = "labelledVolume"
	exclusiveVolume  trait = "exclusiveVolume"
	// Only drills have these. One pod of an unready workload is so today, and a stubborn one tolerates a lost node for ever.
	unready  trait = "unready"
	stubborn trait = "stubborn"
	scratch  trait = "scratch"
)

// A workload has at most one trait of each group.
var traitGroups = [][]trait{
	{apart, apartByRevision, apartByZone, spread, spreadByHost, spreadByRevision, nearFirst, hostPort},
	{inPool, tolerant, sandboxed, ruled},
	{important, expendable},
	{limited, injected, gpu, device, optedOut},
	{zonalVolume, zonalVolume, localVolume, ephemeralVolume, labelledVolume, exclusiveVolume},
}

func (t trait) suits(k kind) bool {
	switch t {
	case apartByRevision, spreadByRevision:
		return k == deployment
	case localVolume:
		return k == statefulSet
	case zonalVolume, labelledVolume:
		return k != daemonSet
	case ephemeralVolume:
		return k != daemonSet && k != statefulSet
	case exclusiveVolume:
		return k == deployment || k == barePod
	case injected:
		return k != cronJob // Only a running pod shows what a webhook adds.
	default:
		return true
	}
}

// without returns the scenario with that trait taken from every workload.
func (s scenario) without(t trait) scenario {
	s.Workloads = slices.Clone(s.Workloads)
	for i, w := range s.Workloads {
		s.Workloads[i].Traits = slices.DeleteFunc(slices.Clone(w.Traits), func(other trait) bool { return other == t })
	}
	return s
}

// simpler returns the scenarios that are one step smaller, the largest steps first.
func (s scenario) simpler() (all []scenario) {
	step := func(change func(*scenario)) {
		next := s
		next.Nodes, next.Workloads = slices.Clone(s.Nodes), slices.Clone(s.Workloads)
		if change(&next); next.playable() && next.String() != s.String() {
			all = append(all, next)
		}
	}
	for i := range s.Workloads {
		step(func(s *scenario) { s.Workloads = slices.Delete(s.Workloads, i, i+1) })
	}
	for i, w := range s.Workloads {
		for _, t := range w.Traits {
			step(func(s *scenario) { *s = s.without(t) })
		}
		step(func(s *scenario) { s.Workloads[i].Budgets = nil })
		step(func(s *scenario) { s.Workloads[i].Replicas = max(1, w.Replicas-1) })
	}
	for i := range s.Nodes {
		step(func(s *scenario) { s.Nodes = slices.Delete(s.Nodes, i, i+1) })
		step(func(s *scenario) { s.Nodes[i].Oddity = "" })
	}
	return all
}

// playable is false for a drill of no node, or of all.
func (s scenario) playable() bool {
	chosen := len(where(s.Nodes, func(n node) bool { return n.Chosen }))
	return len(s.Workloads) > 0 && chosen < len(s.Nodes) && (chosen > 0) == (s.Drill != "")
}

func (s scenario) name() string { return s.Edit.Name + string(s.Drill) }

func (s scenario) String() string {
	text := fmt.Sprintf("%s: %s%s\nvolumes: %d a node, %d a zone\n", s.name(), s.Edit.Profile, s.Edit.Rule, s.Attachments, s.Volumes)
	for i, n := range s.Nodes {
		text += fmt.Sprintf("node %d: %+v\n", i, n)
	}
	for _, w := range s.Workloads {
		text += fmt.Sprintf("workload: %+v\n", w)
	}
	return text
}
