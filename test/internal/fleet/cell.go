package fleet

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
)

var teams = []string{"checkout", "catalog", "search", "accounts", "payments", "logistics", "ads", "platform"}

// cell has nodes, namespaces and workloads of its own, whose names end in the tag.
func (g *generator) cell(tag string, daemons []daemon) {
	g.nodes = nil
	for _, p := range pools {
		for index := range p.nodes {
			g.nodes = append(g.nodes, g.node(tag, p, index))
		}
	}
	for _, name := range append([]string{"data", "ml", "ci", "addons"}, teams...) {
		g.namespace(name + tag)
	}
	for _, d := range daemons {
		g.daemonPods(d)
	}
	g.addons("addons" + tag)
	g.databases("data" + tag)
	g.inference("ml" + tag)
	g.services(tag)
	g.batchWork(tag)

	// These stay Pending: a fourth replica for three zones; no room in its volume's zone; too large for any pool that it tolerates.
	g.deployment(&app{namespace: "payments" + tag, name: "hsm", cpu: 250, memory: 512, spread: oneInEachZone, priority: critical}, 3, 1, maxUnavailable(1))
	g.statefulSet(&app{namespace: "data" + tag, name: "analytics", cpu: 12000, memory: 90000, pool: "memory"}, 0, 1, nil, "zone-c")
	g.statefulSet(&app{namespace: "data" + tag, name: "vectors", cpu: 4000, memory: 64000}, 0, 1, nil, "")
}

// oneAtATime is nil for a single replica.
func oneAtATime(replicas int32) *budget {
	if replicas == 1 {
		return nil
	}
	return maxUnavailable(1)
}

func (g *generator) addons(namespace string) {
	for _, addon := range []struct {
		name     string
		replicas int32
	}{{"dns", 4}, {"autoscaler", 1}, {"metrics", 2}, {"disk-controller", 2}, {"mesh", 3}} {
		a := &app{namespace: namespace, name: addon.name, cpu: 300, memory: 512, pool: "system", spread: softHost, priority: clusterCritical}
		g.deployment(a, addon.replicas, 0, oneAtATime(addon.replicas))
	}
}

func (g *generator) databases(namespace string) {
	database := func(name string, cpu, memory int64, pool string, apart spread) *app {
		return &app{namespace: namespace, name: name, cpu: cpu, memory: memory, pool: pool, spread: apart, priority: critical}
	}
	g.statefulSet(database("postgres", 8000, 64000, "memory", oneInEachZone), 3, 0, maxUnavailable(1), zones...)
	g.statefulSet(database("kafka", 4000, 32000, "memory", hardHost), 6, 0, maxUnavailable(1), zones...)
	g.statefulSet(database("search", 4000, 48000, "memory", hardHost), 9, 0, maxUnavailable(1), zones...)
	g.statefulSet(database("redis", 1000, 8000, "", softHost), 6, 0, maxUnavailable(1), zones...)
	// It loses its quorum with zone-a.
	g.statefulSet(database("zookeeper", 500, 2048, "", hardHost), 3, 0, minAvailable(2), "zone-a", "zone-a", "zone-b")
	// It blocks drains.
	g.statefulSet(&app{namespace: namespace, name: "legacy-mysql", cpu: 2000, memory: 12000}, 1, 0, minAvailable(1), "zone-b")
}

func (g *generator) inference(namespace string) {
	g.emit(resourceAPI, "ResourceClaimTemplate", &resourcev1.ResourceClaimTemplate{
		ObjectMeta: named(namespace, "one-gpu"), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: oneGPU},
	})
	g.deployment(&app{namespace: namespace, name: "infer", cpu: 6000, memory: 24000, pool: "gpu", spread: softZone, gpus: 1}, 9, 0, maxUnavailable(1))
	g.deployment(&app{namespace: namespace, name: "llm", cpu: 6000, memory: 30000, pool: "gpu", claim: true}, 4, 0, nil)
}

func team(n int, tag string) string { return teams[n%len(teams)] + tag }

func (g *generator) services(tag string) {
	// The first blocks drains, and the last keeps an autoscaler from removing its nodes.
	g.deployment(&app{namespace: "payments" + tag, name: "ledger", cpu: 1000, memory: 2048, priority: critical, sidecar: true}, 2, 0, maxUnavailable(0))
	g.deployment(&app{namespace: "checkout" + tag, name: "checkout-api", cpu: 1000, memory: 2048, spread: hardZone, priority: critical, sidecar: true}, 36, 0, maxUnavailable(3))
	g.deployment(&app{namespace: "platform" + tag, name: "ingress", cpu: 1000, memory: 1024, spread: hardHost, priority: critical}, 12, 0, maxUnavailable(1))
	pinned := map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
	g.deployment(&app{namespace: "search" + tag, name: "indexer", cpu: 1000, memory: 4096, annotations: pinned}, 4, 0, nil)

	const usual, small = 165, 230
	for n := 0; n < usual || g.dense && n < usual+small; n++ {
		a := &app{
			namespace: team(n, tag), name: fmt.Sprintf("svc%03d", n), cpu: 20, memory: 64, spot: g.Float64() < 0.15,
			spread:   pick(g, anywhere, anywhere, anywhere, anywhere, anywhere, softZone, softZone, softZone, softHost, hardZone),
			priority: pick(g, standard, standard, standard, standard, critical),
		}
		replicas := pick[int32](g, 2, 3, 4, 6, 8, 12, 16)
		if n < usual {
			a.cpu, a.memory, a.sidecar = pick[int64](g, 50, 100, 100, 200, 250, 250, 500, 750), pick[int64](g, 256, 512, 512, 1024, 1024, 2048), g.Float64() < 0.6
			replicas = pick[int32](g, 1, 2, 2, 2, 3, 3, 3, 4, 4, 6, 6, 8, 12, 16, 24)
		}
		var b *budget
		if g.Float64() < 0.6 {
			b = oneAtATime(replicas)
		}
		g.deployment(a, replicas, 0, b)
	}
}

func (g *generator) batchWork(tag string) {
	for n := range 10 {
		a := &app{namespace: team(n, tag), name: fmt.Sprint("worker", n), cpu: 250, memory: 1024, spot: true, priority: batch}
		if n < 4 {
			a.pool = "spot"
		}
		g.deployment(a, pick[int32](g, 8, 12, 20), 0, nil)
	}
	for n := range 30 {
		a := &app{namespace: "ci" + tag, name: fmt.Sprint("build", n), cpu: 1500, memory: 4096, pool: "spot", priority: batch}
		g.job(a, a.name, run{scratch: true})
	}
	for n := range 16 {
		g.cronJob(&app{namespace: team(n, tag), name: fmt.Sprint("report", n), cpu: 500, memory: 1024, priority: batch}, n%2 == 0)
	}
	for n := range 5 {
		a := &app{namespace: "platform" + tag, name: fmt.Sprint("debug", n), cpu: 100, memory: 256}
		g.emit("v1", "Pod", a.pod(a.name, a.template(a.labels()), nil, g.place(a, "")))
	}
}
