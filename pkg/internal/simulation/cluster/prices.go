package cluster

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

func sizeOf(status *corev1.NodeStatus) (size price.Size) {
	for name, allocatable := range status.Allocatable {
		capacity := status.Capacity[name]
		switch amount := cmp.Or(capacity.AsApproximateFloat64(), allocatable.AsApproximateFloat64()); {
		case name == corev1.ResourceCPU:
			size.CPUs = amount
		case name == corev1.ResourceMemory:
			size.GiB = amount / (1 << 30)
		case IsGPU(name):
			size.GPUs += amount
		}
	}
	return size
}

// Price gives each node its price. One that the list lacks gets an assumed one.
func (c *Cluster) Price(list price.List) report.Prices {
	claimable := map[string]float64{}
	if c.devices.hasClasses {
		slices, _ := c.store.List(snapshot.DeviceSlices) // A scheduler that needs them reports the error.
		for _, object := range slices.Objects {
			if slice := (&resourcev1.ResourceSlice{}); slice.Unmarshal(object.Data) == nil && strings.HasPrefix(slice.Spec.Driver, "gpu.") {
				claimable[ptr.Deref(slice.Spec.NodeName, "")] += float64(len(slice.Spec.Devices))
			}
		}
	}
	basis, lookup := report.Prices{Assumed: list.Empty()}, list.Lookup()
	for _, n := range c.Nodes {
		var listed bool
		n.size.GPUs = cmp.Or(n.size.GPUs, claimable[n.Name])
		if n.Hourly, listed = lookup(n.Name, n.Labels); !listed {
			if n.Hourly = price.Assumed(n.size, n.Spot()); !basis.Assumed {
				basis.UnpricedNodes = append(basis.UnpricedNodes, n.Name)
			}
		}
	}
	return basis
}

// HasGPUs is true whether pods request or claim them. Those that they claim are known only after Price.
func (n *Node) HasGPUs() bool { return n.size.GPUs > 0 }
