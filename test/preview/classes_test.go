package preview_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/fleet"
)

var seeds = flag.Int("seeds", 24, "how many random clusters to judge by classes, and by asking every workload")

// Each edit is previewed as it is, and with a setting that changes no answer but leaves no argument for skipping a question.
func TestTheVerdictByClassesEqualsThatFromAskingEveryWorkload(t *testing.T) {
	t.Parallel()
	var safe, harmful atomic.Int64
	t.Cleanup(func() {
		if all := safe.Load() + harmful.Load(); all >= 20 && 5*min(safe.Load(), harmful.Load()) < all {
			t.Errorf("%d edits are Safe and %d Harmful, which is too one-sided to show anything", safe.Load(), harmful.Load())
		}
	})
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := &tightCluster{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			objects, before, after := r.objects(), r.settings(3), r.settings(1)
			report, _ := preview(t, write(t, "cluster.yaml", objects...), "--no-forecast", "--against", pluginEdit(t, before...),
				pluginEdit(t, after...), pluginEdit(t, append(after, unusedResourceIgnored)...))
			byClasses, byAsking := report.Candidates[0], report.Candidates[1]
			if byAsking.OnlyScoring || byAsking.Error != "" {
				t.Fatalf("not every workload was asked: %+v", byAsking)
			}
			if diff := cmp.Diff(byAsking.Summary(), byClasses.Summary()); diff != "" {
				t.Errorf("from %v to %v (-by asking +by classes):\n%s\n%s", before, after, diff, strings.Join(objects, "\n---\n"))
			}
			switch byAsking.Verdict {
			case "Safe":
				safe.Add(1)
			case "Harmful":
				harmful.Add(1)
			}
		})
	}
}

func TestEveryPodOfAFleetIsCovered(t *testing.T) {
	t.Parallel()
	// The first edit keeps pods off no node, and needs no question. The second has each workload asked.
	report, code := preview(t, fleet.File(t, fleet.Options{Seed: 1}), "--no-forecast", "testdata/edits/linux-only.yaml", edit(t, "{featureGates: {SchedulerAsyncPreemption: false}}"))
	for _, candidate := range report.Candidates {
		if covered := candidate.Coverage; code != 0 || covered.Pods < 1500 || covered.RehearsedPods != covered.Pods || covered.StayingPods > 0 {
			t.Errorf("%s: %v, with %+v", candidate.File, candidate.Summary(), covered)
		}
	}
}

// tightCluster is small and tight, so that an edit often matters.
type tightCluster struct {
	*rand.Rand
	nodes []tightNode
}

type tightNode struct {
	name, pool string
	// free is in tenths of a CPU.
	free int
	// portTaken keeps two pods from sharing a host port, as a kubelet does.
	portTaken bool
}

func (r *tightCluster) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r *tightCluster) objects() (objects []string) {
	// The larger clusters have room to spare in each zone.
	for i := range 5 + r.IntN(4) + 8*r.IntN(2) {
		n := tightNode{name: fmt.Sprint("n", i), pool: r.oneOf("general", "general", "general", "spare", "tainted"), free: 20 + 7*(i%8) + i/8}
		zone, taints := "zone: "+r.oneOf("a", "b", "c"), ""
		if r.IntN(12) == 0 {
			zone = ""
		}
		if n.pool == "tainted" {
			taints = "{key: dedicated, effect: NoSchedule}"
		}
		r.nodes, objects = append(r.nodes, n), append(objects, fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, pool: %s, %s}}, "+
			"spec: {taints: [%s]}, status: {allocatable: {cpu: %d00m, memory: 16Gi, pods: 110}}}", n.name, n.pool, zone, taints, n.free))
	}
	for i := range 4 + r.IntN(4) {
		objects = append(objects, r.workload(fmt.Sprint("w", i))...)
	}
	return objects
}

func (r *tightCluster) workload(name string) []string {
	kind, cpu := r.oneOf("Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "Pod"), 1+r.IntN(14)
	pool := r.oneOf("", "", "general", "spare", "tainted")
	if kind == "DaemonSet" {
		cpu, pool = 1, r.oneOf("general", "spare", "tainted")
	}
	selector := "{matchLabels: {app: " + name + "}}"
	term := func(affinity, selector, key string) string {
		return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: %s, topologyKey: %s}]}},", affinity, selector, key)
	}
	port := r.oneOf("", "", "", "{containerPort: 80, hostPort: 80}")
	spec := fmt.Sprintf("containers: [{name: c, resources: {requests: {cpu: %d00m}}, ports: [%s]}], priority: %s, ", cpu, port, r.oneOf("0", "0", "0", "10"))
	spec += r.oneOf("", "", "", "", term("podAntiAffinity", selector, "kubernetes.io/hostname"), term("podAntiAffinity", selector, "zone"), term("podAffinity", "{matchLabels: {app: w0}}", "zone"),
		"topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, labelSelector: "+selector+", whenUnsatisfiable: "+r.oneOf("DoNotSchedule", "ScheduleAnyway")+"}],")
	if pool != "" {
		spec += " tolerations: [{key: dedicated, operator: Exists}], nodeSelector: {pool: " + pool + "},"
	}

	replicas, owner := r.IntN(4), fmt.Sprintf("{apiVersion: apps/v1, kind: %s, name: %s, controller: true}", kind, name)
	switch kind {
	case "Pod":
		replicas, owner = 1, ""
	case "DaemonSet":
		replicas = len(r.nodes)
	case "Deployment":
		owner = "{apiVersion: apps/v1, kind: ReplicaSet, name: " + name + "-1, controller: true}"
	}
	var objects []string
	for _, i := range r.Perm(len(r.nodes)) {
		if n := &r.nodes[i]; len(objects) < replicas && n.free >= cpu && (port == "" || !n.portTaken) && (pool == n.pool || pool == "" && n.pool != "tainted") {
			n.free, n.portTaken = n.free-cpu, n.portTaken || port != ""
			objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %[1]s}, ownerReferences: [%[3]s]}, spec: {%s nodeName: %s}}",
				name, len(objects), owner, spec, n.name))
		}
	}
	replicas = len(objects)
	controller := func(kind, objectName, owner, more string) {
		objects = append(objects, fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: %s, ownerReferences: [%s]}, "+
			"spec: {replicas: %d, selector: %s, template: {metadata: {labels: {app: %s}}, spec: {%s}}, %s}}", kind, objectName, owner, replicas, selector, name, spec, more))
	}
	if kind == "Deployment" {
		controller(kind, name, "", "strategy: "+r.oneOf("{}", "{type: Recreate}", "{rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}"))
		controller("ReplicaSet", name+"-1", "{apiVersion: apps/v1, kind: Deployment, name: "+name+", controller: true}", "")
	} else if kind != "Pod" {
		controller(kind, name, "", "")
	}
	return objects
}

// settings are entries of pluginConfig. They are the defaults but for one time in rarity.
func (r *tightCluster) settings(rarity int) []string {
	if r.IntN(rarity) > 0 {
		return nil
	}
	affinity := addedAffinity(r.oneOf(
		"{key: kubernetes.io/hostname, operator: NotIn, values: ["+r.nodes[r.IntN(len(r.nodes))].name+"]}",
		"{key: pool, operator: NotIn, values: ["+r.oneOf("spare", "tainted")+"]}", "{key: zone, operator: In, values: [a, b]}"))
	spread := defaultSpread(r.oneOf("zone", "kubernetes.io/hostname"), []int{1, 1, 2, 4, 1000}[r.IntN(5)])
	const scoring = "{name: InterPodAffinity, args: {hardPodAffinityWeight: 50}}"
	return [][]string{{affinity}, {affinity}, {spread}, {spread}, {affinity, spread}, {scoring}}[r.IntN(6)]
}
