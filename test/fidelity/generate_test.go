package fidelity_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// edit has the inside of a YAML map for a profile, or for the scheduling of a new pod rule. The generator makes it likely
// that a cluster has one of Traits, and Oddity.
type edit struct {
	Name, Profile, Rule string
	Traits              []trait
	Oddity              oddity
}

// mayAcceptMore says whether it is worth probing for nodes that only the candidate accepts.
func (e edit) mayAcceptMore() bool {
	return strings.Contains(e.Profile, "disabled") || strings.Contains(e.Profile, "ignored")
}

func added(expression string) string {
	return "{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{" + expression + "}]}]}}}}"
}

func hardSpread(key string, skew int) string {
	return fmt.Sprintf("{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{topologyKey: %s, maxSkew: %d, whenUnsatisfiable: DoNotSchedule}]}}", key, skew)
}

func configured(name string, plugins ...string) edit {
	return edit{Name: name, Profile: "pluginConfig: [" + strings.Join(plugins, ", ") + "]"}
}

func off(point, plugin string, o oddity, traits ...trait) edit {
	return edit{Name: strings.ToLower("no-" + point + "-" + plugin), Profile: fmt.Sprintf("plugins: {%s: {disabled: [{name: %s}]}}", point, plugin), Traits: traits, Oddity: o}
}

const (
	zoneKey = "topology.kubernetes.io/zone"
	hostKey = "kubernetes.io/hostname"
	packing = "{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}"
)

var noPreemption = off("postFilter", "DefaultPreemption", "", important)

// Each family of edits is as likely as any other.
var editFamilies = [][]edit{
	{
		configured("only-pool-a", added("key: pool, operator: In, values: [a]")),
		configured("not-zone-1", added("key: "+zoneKey+", operator: NotIn, values: [z1]")),
		configured("not-zone-3", added("key: "+zoneKey+", operator: NotIn, values: [z3]")),
	},
	{
		configured("only-zoned", added("key: "+zoneKey+", operator: Exists")),
		configured("not-zone-2-packed", added("key: "+zoneKey+", operator: NotIn, values: [z2]"), packing),
		configured("not-zone-3-spread", added("key: "+zoneKey+", operator: NotIn, values: [z3]"), hardSpread(zoneKey, 2)),
	},
	{configured("spread-hosts", hardSpread(hostKey, 1)), configured("spread-zones", hardSpread(zoneKey, 1)), configured("spread-hosts-loosely", hardSpread(hostKey, 2))},
	{
		off("filter", "NodeResourcesFit", hasResized), off("filter", "TaintToleration", tainted), off("filter", "NodeAffinity", "", inPool, sandboxed),
		off("multiPoint", "InterPodAffinity", "", apart, apartByRevision, nearFirst), off("multiPoint", "PodTopologySpread", "", spread, spreadByRevision),
		off("multiPoint", "NodePorts", "", hostPort), off("multiPoint", "NodeUnschedulable", cordoned),
		{Name: "ignore-gpus", Profile: "pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.com/gpu]}}]", Traits: []trait{gpu}},
	},
	{
		off("multiPoint", "NodeVolumeLimits", "", zonalVolume, ephemeralVolume), off("multiPoint", "VolumeZone", "", labelledVolume),
		off("multiPoint", "VolumeRestrictions", "", exclusiveVolume), off("multiPoint", "VolumeBinding", "", zonalVolume, localVolume),
		off("preBind", "VolumeBinding", "", zonalVolume, localVolume, ephemeralVolume),
		off("multiPoint", "DynamicResources", "", device), off("preBind", "DynamicResources", "", device),
	},
	{noPreemption},
	{
		{Name: "rule-zone-1", Rule: "nodeSelector: {" + zoneKey + ": z1}"}, {Name: "rule-pool-b", Rule: "nodeSelector: {pool: b}"},
		{Name: "rule-tolerates", Rule: "tolerations: [{key: dedicated, operator: Exists}]", Oddity: tainted},
	},
	{
		configured("only-pool-b", added("key: pool, operator: In, values: [b]")),
		configured("only-zone-1-or-2-spread", added("key: "+zoneKey+", operator: In, values: [z1, z2]"), hardSpread(hostKey, 1)),
	},
	{
		configured("packed", packing), off("score", "NodeResourcesBalancedAllocation", ""),
		configured("only-linux", added("key: kubernetes.io/os, operator: In, values: [linux]")),
		configured("not-retired", added("key: retired, operator: DoesNotExist")),
	},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func generateEdit(seed uint64) scenario {
	r := rand.New(rand.NewPCG(seed, 0))
	s := scenario{Seed: seed, Attachments: 1 + r.IntN(3), Volumes: 1 + r.IntN(4), Edit: pick(r, pick(r, editFamilies...)...)}
	s.generateNodes(r, 3+r.IntN(2))
	for i := range 2 + r.IntN(2) {
		var wanted trait
		if i == 0 && len(s.Edit.Traits) > 0 && r.IntN(10) > 0 {
			wanted = pick(r, s.Edit.Traits...)
		}
		s.Workloads = append(s.Workloads, generateWorkload(r, string(rune('a'+i)), wanted))
	}
	if s.Edit.Name == noPreemption.Name {
		// Preemption matters only on nodes that are full.
		s.Nodes, s.Workloads[0].CPU = s.Nodes[:3], pick(r, 900, 1200)
		s.Workloads[1] = workload{Name: "b", Kind: replicaSet, Replicas: 3 + r.IntN(3), CPU: pick(r, 1500, 1900), Traits: []trait{expendable}}
		if r.IntN(3) == 0 {
			s.Workloads[0] = workload{Name: "a", Kind: daemonSet, CPU: 900, Strategy: pick(r, strategies[daemonSet]...), Traits: []trait{important}}
		}
	}
	return s
}

var budgets = []string{
	"minAvailable: 1", "minAvailable: 1", "minAvailable: 2", "minAvailable: 50%", "minAvailable: 67%",
	"maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 2", "maxUnavailable: 25%", "maxUnavailable: 0",
}

func generateDrill(seed uint64) scenario {
	r := rand.New(rand.NewPCG(seed, 1))
	s := scenario{Seed: seed, Attachments: 2 + r.IntN(3), Volumes: 2 + r.IntN(4), Drill: pick(r, drain, outage)}
	for len(s.Workloads) == 0 || !s.playable() {
		s.Nodes, s.Workloads = nil, nil
		s.generateNodes(r, 4+r.IntN(3))
		// One node goes, or a zone, or some nodes that have nothing in common.
		one, scope := r.IntN(len(s.Nodes)), pick(r, "node", "node", "zone", "some")
		for i, n := range s.Nodes {
			s.Nodes[i].Chosen = i == one || scope == "zone" && n.Zone == s.Nodes[one].Zone || scope == "some" && r.IntN(3) == 0
		}
		for i := range 2 + r.IntN(2) {
			s.Workloads = append(s.Workloads, generateDrilled(r, string(rune('a'+i))))
		}
	}
	return s
}

func generateDrilled(r *rand.Rand, name string) workload {
	w := generateWorkload(r, name, "")
	if w.Kind == deployment || w.Kind == replicaSet || w.Kind == statefulSet {
		if w.Replicas > 1 {
			w.Replicas += r.IntN(2)
		}
		if r.IntN(5) == 0 {
			w.Traits = append(w.Traits, unready)
		}
	}
	if t := pick(r, scratch, scratch, stubborn); r.IntN(5) == 0 {
		w.Traits = append(w.Traits, t)
	}
	for range pick(r, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 2) {
		w.Budgets = append(w.Budgets, pick(r, budgets...)+pick(r, "", "", ", unhealthyPodEvictionPolicy: AlwaysAllow"))
	}
	return w
}

func (s *scenario) generateNodes(r *rand.Rand, count int) {
	for i := range count {
		// Nodes of different sizes seldom get the same score.
		n := node{Zone: pick(r, "z1", "z2", "z3"), Pool: pick(r, "a", "a", "b"), CPU: pick(r, 2000, 3000, 4000) + 130*i, GPUs: r.IntN(3), Devices: r.IntN(3)}
		switch {
		case i == 0:
			n.Pool, n.GPUs, n.Devices = "a", 2, 2
		case i == 1 && s.Edit.Oddity != "" && r.IntN(4) > 0:
			n.Oddity = s.Edit.Oddity
		case r.IntN(3) == 0:
			n.Oddity = pick(r, tainted, taintedLater, taintedLater, cordoned, hasPinned, hasTerminating, hasResized)
		case r.IntN(12) == 0:
			n.Zone = ""
		}
		s.Nodes = append(s.Nodes, n)
	}
}

func generateWorkload(r *rand.Rand, name string, wanted trait) workload {
	w := workload{Name: name, Replicas: 1 + r.IntN(3), CPU: pick(r, 300, 600, 900, 1200, 1700)}
	for w.Kind == "" || !wanted.suits(w.Kind) {
		w.Kind = pick(r, deployment, deployment, deployment, deployment, deployment, statefulSet, statefulSet, statefulSet, daemonSet, daemonSet, replicaSet, job, cronJob, barePod)
	}
	if choices := strategies[w.Kind]; choices != nil {
		w.Strategy = pick(r, choices...)
	}
	for _, group := range traitGroups {
		switch t := pick(r, group...); {
		case slices.Contains(group, wanted):
			w.Traits = append(w.Traits, wanted)
		case name == "a" && (t == optedOut || t == nearFirst) || !t.suits(w.Kind):
		case r.IntN(4) == 0 || w.Kind == statefulSet && (t == zonalVolume || t == localVolume):
			w.Traits = append(w.Traits, t)
		}
	}
	switch {
	case w.Kind == barePod || w.has(exclusiveVolume):
		w.Replicas = 1
	case w.Kind == job || w.Kind == cronJob || w.has(ephemeralVolume):
		// The Job controller and the binding of a new volume each wait a second.
		w.Replicas = min(w.Replicas, 2)
	}
	if name == "a" && w.Strategy == dormant {
		w.Strategy = "" // A cluster in which nothing can be rehearsed has no verdict.
	}
	return w
}
