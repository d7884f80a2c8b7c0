package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
)

const anyAddress = "0.0.0.0"

// misfit is why a pod cannot or must not run on a node, as a clause about the node.
type misfit struct {
	clause string
	// crowded is true if that depends on the node's other pods, of which a scheduler may have heard late.
	crowded bool
}

// misfitOf judges a node that does not have the pod yet, without asking any scheduler. Its zero value is a fit.
func (w *world) misfitOf(p *pod, spec *corev1.Pod, n *node) misfit {
	if matches, err := nodeaffinity.GetRequiredNodeAffinity(spec).Match(n.Node); err == nil && !matches {
		return misfit{clause: "does not match the pod's node selector or required affinity"}
	}
	if taint, found := untolerated(n, spec); found {
		return misfit{clause: fmt.Sprintf("has the taint %s, which the pod does not tolerate", taint.ToString())}
	}
	for _, name := range claimsOf(spec) {
		if volume := w.claims[name].volume; volume != nil && volumehelpers.CheckNodeAffinity(volume, n.Labels) != nil {
			return misfit{clause: "cannot reach the pod's volume " + volume.Name}
		}
	}
	for _, request := range p.requests {
		switch free := n.free(request.name); {
		case request.value <= free || !w.advertised[request.name]:
		case n.allocatable[request.name] == 0:
			return misfit{clause: fmt.Sprintf("has no %s", request.name)}
		default:
			return misfit{crowded: true, clause: fmt.Sprintf("has %s of %s free, where the pod requests %s",
				amount{request.name, free}, request.name, request)}
		}
	}
	for _, port := range p.ports {
		if slices.ContainsFunc(n.ports, port.clashes) {
			return misfit{crowded: true, clause: fmt.Sprintf("has host port %d in use", port.port)}
		}
	}
	return misfit{}
}

func untolerated(n *node, spec *corev1.Pod) (corev1.Taint, bool) {
	taints := n.Spec.Taints
	if n.Spec.Unschedulable {
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return schedulinghelpers.FindMatchingUntoleratedTaint(klog.Logger{}, taints, spec.Spec.Tolerations, repels, true)
}

func (n *node) free(name corev1.ResourceName) int64 {
	return max(0, n.allocatable[name]-n.requested[name])
}

func (p hostPort) clashes(other hostPort) bool {
	return p.port == other.port && p.protocol == other.protocol && (p.ip == other.ip || p.ip == anyAddress || other.ip == anyAddress)
}

func (a amount) quantity() *resource.Quantity {
	switch a.name {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(a.value, resource.DecimalSI)
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return resource.NewQuantity(a.value, resource.BinarySI)
	default:
		return resource.NewQuantity(a.value, resource.DecimalSI)
	}
}

func (a amount) String() string { return a.quantity().String() }
