package fleet

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gpuResource = "nvidia.com/gpu"
	gpuDriver   = "gpu.example.com"
	diskDriver  = "disks.example.com"
	diskClass   = "zonal"
	gpusPerNode = 4
	// pluginGPUNodes is how many of a cell's GPU nodes have a device plugin. The others publish ResourceSlices.
	pluginGPUNodes = 4
)

var zones = []string{"zone-a", "zone-b", "zone-c"}

// amounts are in thousandths of a CPU, and in MiB.
type amounts struct{ cpu, memory, gpus, pods int64 }

func (a amounts) list() corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(a.cpu, resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(a.memory<<20, resource.BinarySI),
	}
	for name, amount := range map[corev1.ResourceName]int64{gpuResource: a.gpus, corev1.ResourcePods: a.pods} {
		if amount > 0 {
			list[name] = *resource.NewQuantity(amount, resource.DecimalSI)
		}
	}
	return list
}

func (a amounts) minus(b amounts) amounts {
	return amounts{a.cpu - b.cpu, a.memory - b.memory, a.gpus - b.gpus, a.pods - b.pods}
}

type pool struct {
	name, instanceType string
	nodes              int
	size               amounts
	hourly             float64
	taint              string
}

var pools = []pool{
	{"general-m", "m.8", 42, amounts{7910, 29900, 0, 58}, 0.384, ""},
	{"general-c", "c.16", 24, amounts{15890, 28000, 0, 110}, 0.68, ""},
	{"spot", "m.8-spot", 30, amounts{7910, 29900, 0, 58}, 0.14, "spot"},
	{"memory", "r.16", 12, amounts{15890, 120000, 0, 110}, 1.008, "memory"},
	{"gpu", "g.48", 6, amounts{47810, 180000, 0, 110}, 5.672, gpuResource},
	{"system", "m.4", 6, amounts{3920, 14500, 0, 58}, 0.192, "CriticalAddonsOnly"},
}

type node struct {
	pool pool
	// role is the label "pool", which the two general pools share.
	name, role, zone string
	free             amounts
	devices          []string
}

func (g *generator) node(tag string, p pool, index int) *node {
	n := &node{pool: p, zone: zones[index%len(zones)], free: p.size}
	n.role, _, _ = strings.Cut(p.name, "-")
	n.name = fmt.Sprintf("%s-%s%02d%s", p.name, strings.TrimPrefix(n.zone, "zone-"), index/len(zones), tag)
	if n.role == "gpu" && index < pluginGPUNodes {
		n.free.gpus = gpusPerNode
	}
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{
			corev1.LabelHostname: n.name, corev1.LabelTopologyZone: n.zone, corev1.LabelOSStable: "linux", corev1.LabelInstanceTypeStable: p.instanceType,
			"eks.amazonaws.com/nodegroup": p.name, "pool": n.role,
		}},
		Status: corev1.NodeStatus{
			Capacity: n.free.list(), Allocatable: n.free.list(), NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	if n.role == "system" {
		object.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
	}
	if p.taint != "" {
		object.Spec.Taints = []corev1.Taint{{Key: p.taint, Effect: corev1.TaintEffectNoSchedule}}
	}
	g.emit("v1", "Node", object)
	g.emit(storageAPI, "CSINode", &storagev1.CSINode{ObjectMeta: named("", n.name), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
		Name: diskDriver, NodeID: n.name, TopologyKeys: []string{corev1.LabelTopologyZone}, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(26))},
	}}}})
	if n.role == "gpu" && index >= pluginGPUNodes {
		slice := resourcev1.ResourceSliceSpec{Driver: gpuDriver, NodeName: &n.name, Pool: resourcev1.ResourcePool{Name: n.name, Generation: 1, ResourceSliceCount: 1}}
		for i := range gpusPerNode {
			n.devices = append(n.devices, fmt.Sprint("gpu-", i))
			slice.Devices = append(slice.Devices, resourcev1.Device{Name: n.devices[i]})
		}
		g.emit(resourceAPI, "ResourceSlice", &resourcev1.ResourceSlice{ObjectMeta: named("", n.name), Spec: slice})
	}
	return n
}

func (n *node) selector() *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{n.name}}},
	}}}
}
