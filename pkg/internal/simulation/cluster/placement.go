package cluster

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// PoolLabels are those by which providers and autoscalers name a node's pool, and then the one that people choose.
var PoolLabels = []string{
	"karpenter.sh/nodepool", "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool",
	"kops.k8s.io/instancegroup", "doks.digitalocean.com/node-pool", "pool",
}

func poolOf(n *corev1.Node) string {
	for _, key := range PoolLabels {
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

// IsGPU goes by the names that the vendors' device plugins use.
func IsGPU(name corev1.ResourceName) bool {
	return strings.HasSuffix(string(name), "/gpu") || strings.HasPrefix(string(name), "gpu.intel.com/")
}

func (n *Node) gpus() (requested, allocatable int64) {
	for name, value := range n.Allocatable {
		if IsGPU(name) {
			requested, allocatable = requested+n.Requested[name], allocatable+value
		}
	}
	return requested, allocatable
}

// Percent is 0 of nothing.
func Percent(part, whole int64) int {
	if whole == 0 {
		return 0
	}
	return int(math.Round(100 * float64(part) / float64(whole)))
}

// Placement describes where the pods are now.
func (c *Cluster) Placement() report.Placement {
	result := report.Placement{Nodes: len(c.Nodes), Resources: []report.Usage{{Name: corev1.ResourceCPU}, {Name: corev1.ResourceMemory}}}
	for _, name := range slices.Sorted(maps.Keys(c.advertised)) {
		if strings.Contains(string(name), "/") {
			result.Resources = append(result.Resources, report.Usage{Name: name})
		}
	}
	pools, sizes, zones := map[string]report.Pool{}, map[int64]report.GPUNodes{}, map[string]bool{}
	hourly := map[string]float64{}
	for _, n := range c.Nodes {
		share := func(name corev1.ResourceName) int { return Percent(n.Requested[name], n.Allocatable[name]) }
		load := report.NodeLoad{
			Name: n.Name, Pool: n.Pool, Used: n.Used(), Pods: int(n.Requested[corev1.ResourcePods]),
			CPU: share(corev1.ResourceCPU), Memory: share(corev1.ResourceMemory),
		}
		pool := pools[n.Pool]
		if pool.Name, pool.Nodes = n.Pool, pool.Nodes+1; load.Used {
			result.NodesUsed++
			pool.NodesUsed++
			hourly[n.Pool] += n.Hourly
			for i := range result.Resources {
				usage := &result.Resources[i]
				usage.Requested, usage.Allocatable = usage.Requested+n.Requested[usage.Name], usage.Allocatable+n.Allocatable[usage.Name]
			}
		}
		if requested, allocatable := n.gpus(); allocatable > 0 {
			size := sizes[allocatable]
			if size.GPUs, size.Nodes = allocatable, size.Nodes+1; requested == 0 {
				size.Free++
				result.GPUNodesFree++
			}
			sizes[allocatable], load.GPU = size, new(Percent(requested, allocatable))
		}
		if zone := n.Zone(); zone != "" {
			zones[zone] = true
		}
		pools[n.Pool], result.Loads = pool, append(result.Loads, load)
	}
	result.Pools = slices.SortedFunc(maps.Values(pools), func(a, b report.Pool) int { return cmp.Compare(a.Name, b.Name) })
	all := 0.0
	for i, pool := range result.Pools {
		result.Pools[i].MonthlyCost, all = price.Monthly(hourly[pool.Name]), all+hourly[pool.Name]
	}
	result.MonthlyCost = price.Monthly(all)
	result.GPUNodes = slices.SortedFunc(maps.Values(sizes), func(a, b report.GPUNodes) int { return cmp.Compare(a.GPUs, b.GPUs) })
	c.describeWorkloads(&result, len(zones) > 1)
	return result
}

// Zone is empty for a node that has none.
func (n *Node) Zone() string {
	return cmp.Or(n.Labels[corev1.LabelTopologyZone], n.Labels[corev1.LabelFailureDomainBetaZone])
}

// Used says whether a node holds more than the pods that come with it, and those on their way out.
func (n *Node) Used() bool {
	return slices.ContainsFunc(n.Pods, func(p *Pod) bool { return !p.ComesWithNode() && !p.Terminating })
}

// UsesNode says whether a real pod makes its node count as Used.
func UsesNode(pod *corev1.Pod) bool {
	controller := podinfo.Controller(pod)
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && !podinfo.Finished(pod) && !IsStatic(pod) && !IsTransient(pod) &&
		(controller == nil || kindOf(controller.Kind) != DaemonSet)
}

func (c *Cluster) describeWorkloads(result *report.Placement, zoned bool) {
	for _, w := range c.Workloads {
		unplaced := report.Note{Workload: w.Name}
		for _, p := range w.Pods {
			if p.Node != nil {
				continue
			}
			if unplaced.Pods, unplaced.Message = unplaced.Pods+1, cmp.Or(unplaced.Message, p.Refusal); p.Refusal != "" && p.Displaced {
				result.DisplacedPods++
			}
		}
		if unplaced.Pods > 0 {
			result.UnplacedPods, result.Unplaced = result.UnplacedPods+unplaced.Pods, append(result.Unplaced, unplaced)
		}
		node, zone := w.Crowding()
		if node != nil {
			result.OnOneNode = append(result.OnOneNode, w.Name)
		}
		if zoned && zone != "" {
			result.InOneZone = append(result.InOneZone, w.Name)
		}
	}
}

// Crowding returns the node and the zone that all of a workload's replicas share, if it has several.
func (w *Workload) Crowding() (node *Node, zone string) {
	placed := slices.DeleteFunc(slices.Clone(w.Pods), func(p *Pod) bool { return p.Node == nil })
	// The pods of a Job are no replicas of each other.
	if len(placed) < 2 || w.Kind == DaemonSet || w.Kind == Job || len(w.Movable()) == 0 {
		return nil, ""
	}
	node, zone = placed[0].Node, placed[0].Node.Zone()
	for _, p := range placed {
		if p.Node != node {
			node = nil
		}
		if p.Node.Zone() != zone {
			return nil, ""
		}
	}
	return node, zone
}
