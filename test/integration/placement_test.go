package integration_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	gpuResource = corev1.ResourceName("nvidia.com/gpu")
	poolLabel   = "example.com/pool"
)

// TestPlacement puts the same questions to the default and to each preset and example.
func TestPlacement(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: append(sandbox.ControlPlane(1), sandbox.Workers(1)...)})
	c.StartOperator(sandbox.OperatorOptions{})
	c.Kubectl("create", "service", "clusterip", "web", "--clusterip=None")
	spread, packed := []string{"idle", "idle", "idle"}, []string{"busiest", "busiest", "busy"}

	untried := exampleFiles(c)
	example := func(c *cluster, file, name string) {
		c.Apply("examples/" + file)
		c.serving(name)
		untried = slices.DeleteFunc(untried, func(other string) bool { return other == file })
	}
	preset := func(c *cluster, name string) {
		c.ApplyYAML(configYAML(primary, "{preset: "+name+"}"))
		c.serving(primary)
	}

	c.step("LowNodeUtilization takes the idlest node", func(t *testing.T, c *cluster) {
		preset(c, "LowNodeUtilization")
		c.wantBoundBy(primary, defaultScheduler)
		wantPlaces(t, spread, placeByLoad(c, defaultScheduler))
		wantPlaces(t, []string{"idle", "idle", "idle"}, placeByGPU(c))
		if got := placeByZone(c); got[5] <= 0 {
			t.Errorf("six pods are even over zones without the example: the idle zone led by %v", got)
		}
		if missed := missedPreferences(c); missed > 0 {
			t.Errorf("%d pods are not on the node that they prefer", missed)
		}
	})
	c.step("second-scheduler packs only its own pods", func(t *testing.T, c *cluster) {
		example(c, "second-scheduler.yaml", "batch")
		c.wantBoundBy("batch", "batch")
		wantPlaces(t, packed, placeByLoad(c, "batch"))
		wantPlaces(t, spread, placeByLoad(c, defaultScheduler))
	})
	c.step("bin-packing, which is HighNodeUtilization, takes the busiest node with room", func(t *testing.T, c *cluster) {
		example(c, "bin-packing.yaml", primary)
		wantPlaces(t, packed, placeByLoad(c, defaultScheduler))
		wantPlaces(t, []string{"most-cpu", "most-cpu", "most-cpu"}, placeByGPU(c))
	})
	c.step("gpu-packing packs by GPU, and other pods by CPU and memory", func(t *testing.T, c *cluster) {
		example(c, "gpu-packing.yaml", primary)
		wantPlaces(t, []string{"most-gpus", "most-gpus", "most-cpu"}, placeByGPU(c))
	})
	c.step("zone-spread keeps zones even until one is full", func(t *testing.T, c *cluster) {
		example(c, "zone-spread.yaml", primary)
		wantPlaces(t, []int{1, 0, 1, 0, 1, 0, 1, 2}, placeByZone(c))
	})
	c.step("strict-zone-spread keeps zones even for the pods of its profile", func(t *testing.T, c *cluster) {
		example(c, "strict-zone-spread.yaml", primary)
		p := newPool(c, "strict-zones", poolNode{name: "busy", zone: "b", milliCPU: 3000}, poolNode{name: "idle", zone: "a"})
		counts := map[string]int{}
		for range 6 {
			pod := p.pod(100, 0)
			pod.Labels = map[string]string{"app": "web"}
			counts[p.place(pod)]++
		}
		wantPlaces(t, []int{3, 3}, []int{counts["busy"], counts["idle"]})
		// The next example drops the profile, which a rehearsal rejects while pods use it.
		c.Kubectl("delete", "pods", "--namespace=default", "--field-selector=spec.schedulerName=strict-zones")
	})
	c.step("avoid-pool uses the pool only when no other node fits", func(t *testing.T, c *cluster) {
		example(c, "avoid-pool.yaml", primary)
		p := newPool(c, defaultScheduler, poolNode{name: "reserved", pool: "reserved"}, poolNode{name: "busy", milliCPU: 3000})
		wantPlaces(t, []string{"busy", "busy", "reserved"}, []string{p.place(p.pod(500, 0)), p.place(p.pod(500, 0)), p.place(p.pod(500, 0))})
	})
	c.step("NoScoring ignores preferences", func(t *testing.T, c *cluster) {
		preset(c, "NoScoring")
		if missedPreferences(c) == 0 {
			t.Error("every pod is on the node that it prefers")
		}
	})
	if diff := cmp.Diff([]string{"custom-image.yaml"}, untried); diff != "" {
		t.Errorf("only an example that needs its own image may go untried (-want +got):\n%s", diff)
	}
}

func exampleFiles(c *cluster) []string {
	root, err := sandbox.Root()
	c.must(err)
	files, err := filepath.Glob(filepath.Join(root, "examples", "*.yaml"))
	c.must(err)
	for i, file := range files {
		files[i] = filepath.Base(file)
	}
	return files
}

func wantPlaces[T any](t *testing.T, want, got []T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("placement, pod by pod (-want +got):\n%s", diff)
	}
}

// placeByLoad places three pods, of which the busiest node has room for two.
func placeByLoad(c *cluster, schedulerName string) []string {
	p := newPool(c, schedulerName, poolNode{name: "busiest", milliCPU: 3000}, poolNode{name: "busy", milliCPU: 2000}, poolNode{name: "idle"})
	return []string{p.place(p.pod(500, 0)), p.place(p.pod(500, 0)), p.place(p.pod(500, 0))}
}

// placeByGPU places two pods that ask for a GPU, and then one that does not.
func placeByGPU(c *cluster) []string {
	p := newPool(c, defaultScheduler, poolNode{name: "most-cpu", milliCPU: 3000}, poolNode{name: "most-gpus", milliCPU: 1500, gpus: 4}, poolNode{name: "idle"})
	return []string{p.place(p.pod(100, 1)), p.place(p.pod(100, 1)), p.place(p.pod(100, 0))}
}

// placeByZone places eight pods of a Service, of which the busy zone has room for three. It returns by how many
// pods the idle zone leads after each.
func placeByZone(c *cluster) (leads []int) {
	p := newPool(c, defaultScheduler, poolNode{name: "busy", zone: "b", milliCPU: 3000},
		poolNode{name: "idle-1", zone: "a"}, poolNode{name: "idle-2", zone: "a"}, poolNode{name: "idle-3", zone: "a"})
	lead := 0
	for range 8 {
		pod := p.pod(300, 0)
		pod.Labels = map[string]string{"app": "web"}
		if p.place(pod) == "busy" {
			lead--
		} else {
			lead++
		}
		leads = append(leads, lead)
	}
	return leads
}

// missedPreferences counts the pods that are not on the node they prefer. Chance meets all 18 wishes once in 3^18 runs.
func missedPreferences(c *cluster) (missed int) {
	nodes := []poolNode{{name: "a"}, {name: "b"}, {name: "c"}}
	p := newPool(c, defaultScheduler, nodes...)
	for i := range 18 {
		pod, preferred := p.pod(10, 0), nodes[i/6].name
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight: 100,
				Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{
					Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{p.prefix + preferred},
				}}},
			}},
		}}
		if p.place(pod) != preferred {
			missed++
		}
	}
	return missed
}

// pool is a set of new nodes for one question, so that no answer depends on an earlier one.
type pool struct {
	*cluster
	prefix, schedulerName string
}

// poolNode has 4 CPUs and 8 GPUs, of which milliCPU and gpus are in use.
type poolNode struct {
	name, zone, pool string
	milliCPU, gpus   int64
}

func newPool(c *cluster, schedulerName string, nodes ...poolNode) pool {
	p := pool{cluster: c, prefix: rand.String(8) + "-", schedulerName: schedulerName}
	for _, node := range nodes {
		labels := map[string]string{poolLabel: p.prefix + "pool"}
		if node.zone != "" {
			labels[corev1.LabelTopologyZone] = p.prefix + node.zone
		}
		if node.pool != "" {
			labels["pool"] = node.pool
		}
		c.AddNodes(sandbox.Node{Name: p.prefix + node.name, Labels: labels, Allocatable: corev1.ResourceList{gpuResource: resource.MustParse("8")}})
		// Once the scheduler itself has placed the load, it is sure to know of both the node and the load.
		load := p.pod(max(node.milliCPU, 1), node.gpus)
		load.Spec.NodeSelector[corev1.LabelHostname] = p.prefix + node.name
		p.place(load)
	}
	return p
}

// pod asks for the same share of a node's memory as of its CPU, so that balancing the two favours no node.
func (p pool) pod(milliCPU, gpus int64) *corev1.Pod {
	pod := sandbox.Pod("", fmt.Sprint(milliCPU, "m"), fmt.Sprint(milliCPU*4, "Mi"))
	pod.GenerateName, pod.Spec.SchedulerName = p.prefix, p.schedulerName
	pod.Spec.NodeSelector = map[string]string{poolLabel: p.prefix + "pool"}
	if gpus > 0 {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{gpuResource: *resource.NewQuantity(gpus, resource.DecimalSI)}
	}
	return pod
}

// place creates a pod and returns the name that its node has in the pool.
func (p pool) place(pod *corev1.Pod) string {
	p.t.Helper()
	return strings.TrimPrefix(p.awaitNodeOf(pod), p.prefix)
}
