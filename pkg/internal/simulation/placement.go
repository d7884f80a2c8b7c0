package simulation

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// poolLabels are those by which providers and autoscalers name a node's pool, and then the one that people choose.
var poolLabels = []string{
	"karpenter.sh/nodepool", "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool",
	"kops.k8s.io/instancegroup", "doks.digitalocean.com/node-pool", "pool",
}

func poolOf(n *corev1.Node) string {
	for _, key := range poolLabels {
		if pool := n.Labels[key]; pool != "" {
			return pool
		}
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(n.Labels)) {
		if role, found := strings.CutPrefix(key, "node-role.kubernetes.io/"); found {
			parts = append(parts, role)
		}
	}
	if size := n.Labels[corev1.LabelInstanceTypeStable]; size != "" {
		parts = append(parts, size)
	}
	return cmp.Or(strings.Join(parts, ","), "other")
}

func isGPU(name corev1.ResourceName) bool {
	return strings.HasSuffix(string(name), "/gpu") || strings.HasPrefix(string(name), "gpu.intel.com/")
}

func (n *node) gpus() (requested, allocatable int64) {
	for name, value := range n.allocatable {
		if isGPU(name) {
			requested, allocatable = requested+n.requested[name], allocatable+value
		}
	}
	return requested, allocatable
}

func percent(part, whole int64) int {
	if whole == 0 {
		return 0
	}
	return int(math.Round(100 * float64(part) / float64(whole)))
}

// placement describes where the pods are now.
func (w *world) placement() report.Placement {
	result := report.Placement{Nodes: len(w.nodes), Resources: []report.Usage{{Name: corev1.ResourceCPU}, {Name: corev1.ResourceMemory}}}
	for _, name := range slices.Sorted(maps.Keys(w.advertised)) {
		if strings.Contains(string(name), "/") {
			result.Resources = append(result.Resources, report.Usage{Name: name})
		}
	}
	pools, sizes, zones := map[string]report.Pool{}, map[int64]report.GPUNodes{}, map[string]bool{}
	for _, n := range w.nodes {
		share := func(name corev1.ResourceName) int { return percent(n.requested[name], n.allocatable[name]) }
		load := report.NodeLoad{
			Name: n.Name, Pool: n.pool, Used: n.tenants > 0, Pods: int(n.requested[corev1.ResourcePods]),
			CPU: share(corev1.ResourceCPU), Memory: share(corev1.ResourceMemory),
		}
		pool := pools[n.pool]
		if pool.Name, pool.Nodes = n.pool, pool.Nodes+1; load.Used {
			result.NodesUsed++
			pool.NodesUsed++
			for i := range result.Resources {
				usage := &result.Resources[i]
				usage.Requested, usage.Allocatable = usage.Requested+n.requested[usage.Name], usage.Allocatable+n.allocatable[usage.Name]
			}
		}
		if requested, allocatable := n.gpus(); allocatable > 0 {
			size := sizes[allocatable]
			if size.GPUs, size.Nodes = allocatable, size.Nodes+1; requested == 0 {
				size.Free++
				result.GPUNodesFree++
			}
			sizes[allocatable], load.GPU = size, new(percent(requested, allocatable))
		}
		if zone := n.zone(); zone != "" {
			zones[zone] = true
		}
		pools[n.pool], result.Loads = pool, append(result.Loads, load)
	}
	result.Pools = slices.SortedFunc(maps.Values(pools), func(a, b report.Pool) int { return cmp.Compare(a.Name, b.Name) })
	result.GPUNodes = slices.SortedFunc(maps.Values(sizes), func(a, b report.GPUNodes) int { return cmp.Compare(a.GPUs, b.GPUs) })
	w.describeWorkloads(&result, len(zones) > 1)
	return result
}

func (n *node) zone() string {
	return cmp.Or(n.Labels[corev1.LabelTopologyZone], n.Labels[corev1.LabelFailureDomainBetaZone])
}

func (w *world) describeWorkloads(result *report.Placement, zoned bool) {
	unplaced := map[*pod]string{}
	for _, load := range w.workloads {
		var hosts []*node
		for _, p := range load.pods {
			if p.at != nil {
				hosts = append(hosts, p.at)
				continue
			}
			if unplaced[p] = p.refusal; p.refusal != "" && (p.home != nil || p.displaced) {
				result.DisplacedPods++
			}
		}
		// The pods of a Job are no replicas of each other.
		if kind := strings.Split(load.name, "/")[1]; load.kind != replicated || len(hosts) < 2 || strings.HasSuffix(kind, "Job") {
			continue
		}
		if !slices.ContainsFunc(hosts, func(n *node) bool { return n != hosts[0] }) {
			result.OnOneNode = append(result.OnOneNode, load.name)
		}
		if zoned && hosts[0].zone() != "" && !slices.ContainsFunc(hosts, func(n *node) bool { return n.zone() != hosts[0].zone() }) {
			result.InOneZone = append(result.InOneZone, load.name)
		}
	}
	result.UnplacedPods, result.Unplaced = len(unplaced), notesOn(unplaced)
}
