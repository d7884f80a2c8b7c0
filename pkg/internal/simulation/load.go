package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

var (
	nodeResource = corev1.SchemeGroupVersion.WithResource("nodes")
	podResource  = corev1.SchemeGroupVersion.WithResource("pods")
)

// loadWorld reads the cluster, and puts each pod on its node.
func loadWorld(ctx context.Context, cluster *apiserver.Cluster, source snapshot.Source) (*world, error) {
	w := &world{cluster: cluster, nodesByName: map[string]*node{}, advertised: map[corev1.ResourceName]bool{}}
	if err := each(cluster.List, nodeResource, func(n *corev1.Node, _ snapshot.Object) { w.addNode(n) }); err != nil {
		return nil, err
	}
	if len(w.nodes) == 0 {
		return nil, errors.New("there are no nodes, so nothing can be placed; a snapshot needs the cluster's nodes beside its pods")
	}
	// The pods go first, lest one be newer than its controller or its claim.
	pods, err := source.List(ctx, podResource)
	if err != nil {
		return nil, err
	}
	if w.claims, err = loadClaims(cluster); err != nil {
		return nil, err
	}
	owners, err := loadOwners(cluster, w.claims)
	if err != nil {
		return nil, err
	}

	seen := &census{absentNodes: sets.New[string](), empty: owners.wanting, orphans: map[string]*metav1.ObjectMeta{}, kinds: map[string]string{}}
	byName := map[string]*workload{}
	listed := func(schema.GroupVersionResource) (snapshot.List, error) { return pods, nil }
	if err := each(listed, podResource, func(spec *corev1.Pod, original snapshot.Object) {
		home := w.nodesByName[spec.Spec.NodeName]
		if seen.notePod(spec, owners); podinfo.Finished(spec) || spec.DeletionTimestamp != nil || transient(spec) {
			return
		}
		if spec.Spec.NodeName != "" && home == nil {
			seen.absentNodes.Insert(spec.Spec.NodeName)
			return
		}
		name, kind := owners.workloadOf(spec)
		if byName[name] == nil {
			byName[name] = &workload{name: name, kind: kind, constraints: constraintsOf(spec, kind)}
		}
		if p := w.enrol(byName[name], spec, original); home != nil {
			p.home = home
			w.put(p, home, original)
		} else {
			p.owner = podinfo.OwnerOf(spec)
		}
	}); err != nil {
		return nil, err
	}
	for _, spec := range owners.nextPodsBesides(byName) {
		if name, kind := owners.workloadOf(spec); byName[name] == nil && kind == replicated {
			original, err := snapshot.Encode(spec)
			if err != nil {
				return nil, err
			}
			byName[name] = &workload{name: name, constraints: constraintsOf(spec, kind)}
			byName[name].spare = w.describe(byName[name], spec, original)
		}
	}
	w.workloads = slices.SortedFunc(maps.Values(byName), func(a, b *workload) int { return cmp.Compare(a.name, b.name) })
	w.unsettled = 0
	// In a live cluster, anybody can name a node that does not exist, and a quota can keep a controller without pods.
	if files, saved := source.(*snapshot.Files); saved {
		w.nodeGaps, w.podGaps = slices.Concat(files.Gaps(), seen.nodeGaps()), seen.podGaps()
		return w, seen.rebuild(w)
	}
	return w, nil
}

// transient says whether a pod is part of a rollout that is under way.
func transient(pod *corev1.Pod) bool {
	return pod.Namespace == names.Namespace && names.RoleOf(pod) != "" && names.RoleOf(pod) != names.RoleScheduler
}

// each decodes the objects of a built-in resource one by one.
func each[T any, P interface {
	*T
	snapshot.Message
}](list func(schema.GroupVersionResource) (snapshot.List, error), resource schema.GroupVersionResource, use func(P, snapshot.Object)) error {
	listed, err := list(resource)
	if err != nil {
		return err
	}
	for _, object := range listed.Objects {
		decoded := P(new(T))
		if err := decoded.Unmarshal(object.Data); err != nil {
			return fmt.Errorf("decoding %s %s: %w", listed.Kind.Kind, object.Name, err)
		}
		use(decoded, object)
	}
	return nil
}

func (w *world) addNode(spec *corev1.Node) *node {
	n := &node{pool: poolOf(spec), allocatable: map[corev1.ResourceName]int64{}, requested: map[corev1.ResourceName]int64{}}
	for _, has := range amountsOf(spec.Status.Allocatable) {
		n.allocatable[has.name], w.advertised[has.name] = has.value, true
	}
	spec.Annotations, spec.Status = nil, corev1.NodeStatus{}
	n.Node = spec
	w.nodes, w.nodesByName[spec.Name] = append(w.nodes, n), n
	return n
}

// enrol makes a pod one of a workload's.
func (w *world) enrol(load *workload, spec *corev1.Pod, original snapshot.Object) *pod {
	p := w.describe(load, spec, original)
	load.pods = append(load.pods, p)
	if load.kind == replicated && (load.spare == nil || p.created > load.spare.created) {
		spare := *p // The newest pod is the one that is most like the next.
		load.spare = &spare
	}
	return p
}

func (w *world) describe(load *workload, spec *corev1.Pod, original snapshot.Object) *pod {
	p := &pod{
		original: original, workload: load, profile: unique.Make(spec.Spec.SchedulerName).Value(), created: spec.CreationTimestamp.Unix(),
		requests: append(amountsOf(resourcehelpers.PodRequests(spec, resourcehelpers.PodResourcesOptions{})), amount{corev1.ResourcePods, 1}),
		ports:    hostPortsOf(spec), obstacle: w.claims.obstacleTo(spec), gated: len(spec.Spec.SchedulingGates) > 0 && spec.UID != "",
	}
	if spec.Spec.Priority != nil {
		p.priority = *spec.Spec.Priority
	}
	return p
}

// amountsOf is in the scheduler's units: thousandths of a CPU, and whole units of all else. It leaves out zeros.
func amountsOf(list corev1.ResourceList) []amount {
	amounts := make([]amount, 0, len(list)+1)
	for _, name := range slices.Sorted(maps.Keys(list)) {
		quantity := list[name]
		value := quantity.Value()
		if name == corev1.ResourceCPU {
			value = quantity.MilliValue()
		}
		if value != 0 {
			amounts = append(amounts, amount{unique.Make(name).Value(), value})
		}
	}
	return amounts
}

func hostPortsOf(pod *corev1.Pod) (ports []hostPort) {
	for i, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if i < len(pod.Spec.InitContainers) && container.RestartPolicy == nil {
			continue
		}
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				ports = append(ports, hostPort{cmp.Or(port.HostIP, anyAddress), cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort})
			}
		}
	}
	return ports
}
