package cluster

import (
	"cmp"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

const anyAddress = "0.0.0.0"

// Amount is in the scheduler's units: thousandths of a CPU, and whole units of all else.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// HostPort is a port that a pod takes on its node.
type HostPort struct {
	IP       string
	Protocol corev1.Protocol
	Port     int32
}

// Quantity is the amount as a manifest has it.
func (a Amount) Quantity() *resource.Quantity {
	switch a.Name {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(a.Value, resource.DecimalSI)
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return resource.NewQuantity(a.Value, resource.BinarySI)
	default:
		return resource.NewQuantity(a.Value, resource.DecimalSI)
	}
}

func (a Amount) String() string { return a.Quantity().String() }

// Clashes says whether two pods with these ports cannot share a node.
func (p HostPort) Clashes(other HostPort) bool {
	return p.Port == other.Port && p.Protocol == other.Protocol && (p.IP == other.IP || p.IP == anyAddress || other.IP == anyAddress)
}

// Free is what is not requested of a resource.
func (n *Node) Free(name corev1.ResourceName) int64 {
	return max(0, n.Allocatable[name]-n.Requested[name])
}

// AmountsOf leaves out zeros.
func AmountsOf(list corev1.ResourceList) []Amount {
	amounts := make([]Amount, 0, len(list)+1)
	for _, name := range slices.Sorted(maps.Keys(list)) {
		quantity := list[name]
		value := quantity.Value()
		if name == corev1.ResourceCPU {
			value = quantity.MilliValue()
		}
		if value != 0 {
			amounts = append(amounts, Amount{unique.Make(name).Value(), value})
		}
	}
	return amounts
}

// requestsOf counts a pod that is being resized as the scheduler does: with the larger of what it has and what it wants.
func requestsOf(pod *corev1.Pod) []Amount {
	requests := resourcehelpers.PodRequests(guard.Summable(pod), resourcehelpers.PodResourcesOptions{UseStatusResources: true})
	return append(AmountsOf(requests), Amount{corev1.ResourcePods, 1})
}

func hostPortsOf(pod *corev1.Pod) (ports []HostPort) {
	for i, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for j := range containers {
			if i == 0 && ptr.Deref(containers[j].RestartPolicy, "") != corev1.ContainerRestartPolicyAlways {
				continue
			}
			for _, port := range containers[j].Ports {
				if port.HostPort > 0 {
					ports = append(ports, HostPort{cmp.Or(port.HostIP, anyAddress), cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort})
				}
			}
		}
	}
	return ports
}

// asNeighbour returns what upstream's plugins read of a pod that has a node. The rest would take half of a scheduler's memory.
func asNeighbour(pod *corev1.Pod) *corev1.Pod {
	containers := func(all []corev1.Container) (kept []corev1.Container) {
		for _, c := range all {
			ports := slices.DeleteFunc(slices.Clone(c.Ports), func(port corev1.ContainerPort) bool { return port.HostPort == 0 })
			kept = append(kept, corev1.Container{Name: c.Name, Ports: ports, RestartPolicy: c.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}})
		}
		return kept
	}
	spec := &pod.Spec
	slim := &corev1.Pod{Status: pod.Status, Spec: corev1.PodSpec{
		NodeName: spec.NodeName, Priority: spec.Priority, InitContainers: containers(spec.InitContainers), Containers: containers(spec.Containers),
		Resources: spec.Resources, Overhead: spec.Overhead, Volumes: spec.Volumes, ResourceClaims: spec.ResourceClaims, SchedulingGroup: spec.SchedulingGroup,
	}}
	slim.Namespace, slim.Name, slim.UID, slim.Labels, slim.DeletionTimestamp = pod.Namespace, pod.Name, pod.UID, pod.Labels, pod.DeletionTimestamp
	if affinity := spec.Affinity; affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil) {
		slim.Spec.Affinity = &corev1.Affinity{PodAffinity: affinity.PodAffinity, PodAntiAffinity: affinity.PodAntiAffinity}
	}
	slim.Status.Conditions = slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	return slim
}
