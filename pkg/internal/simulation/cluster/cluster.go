// Package cluster is the simulated cluster's own account of its nodes and workloads, and the stand-ins for the controllers
// and the admission that make pods and give them volumes and devices. Every change goes through the store's marks.
package cluster

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// Cluster knows which pod is where, and what that takes of each node.
type Cluster struct {
	// Nodes and Workloads are in name order.
	Nodes     []*Node
	Workloads []*Workload
	// NodeGaps and PodGaps are the signs that a snapshot may lack nodes, or lacks only pods.
	NodeGaps, PodGaps []string
	// OnlyPods is true of a snapshot whose pods name ReplicaSets or StatefulSets, of which it has none.
	OnlyPods bool
	// Unread are the resources that may not be listed, and are taken to be empty.
	Unread []string
	// Victims are the pods that have been preempted.
	Victims []*Pod

	store       *apiserver.Store
	nodesByName map[string]*Node
	placed      map[types.NamespacedName]*Pod
	// advertised are the resources that some node has.
	advertised sets.Set[corev1.ResourceName]
	// lacking are the resources of which the source has no object.
	lacking        map[schema.GroupVersionResource]bool
	census         census
	lowestPriority int32
	// servesGKE is LoadOptions.ServesGKE, and underGKE true if some pod names GKE's scheduler otherwise.
	servesGKE, underGKE bool

	admission admission
	storage   storage
	devices   devices
	// today are the assignments that the cluster has, and assignments those in use.
	today, assignments *Assignments
	// last saves admitting a workload's template again for each of its pods.
	last prototype
}

// Node is a node without its status and annotations.
type Node struct {
	*corev1.Node
	Pool        string
	Allocatable map[corev1.ResourceName]int64
	Requested   map[corev1.ResourceName]int64
	Pods        []*Pod
	// Unreachable is true of a node that is not ready. Its pods do not count as healthy.
	Unreachable bool
	// Anchor says, as a clause, why an autoscaler would not remove it.
	Anchor string
	// Hourly is set by Price.
	Hourly float64
	size   price.Size
}

// SystemPriority is that of system-cluster-critical.
const SystemPriority = 2_000_000_000

// Pod is held encoded, which takes a fifth of the memory.
type Pod struct {
	Workload *Workload
	// Node is nil for a pending pod. Refusal may then say why.
	Node    *Node
	Refusal string
	// Origin is the name of the snapshot's pod that this one is, or replaces. It is empty for an additional pod.
	Origin   string
	Profile  string
	Priority int32
	Created  int64
	Requests []Amount
	Ports    []HostPort
	// Owner is NAMESPACE/KIND/NAME of the controller of a pod that is pending in the snapshot, and SentByRule says whether
	// a pod rule has chosen the profile of such a pod.
	Owner      string
	SentByRule bool
	// Stays says, as a clause, why no scheduler is ever asked about the pod.
	Stays string
	// Obstacle says why the pod cannot be simulated.
	Obstacle string
	// Displaced is true if it counts as a loss for the pod to have no node: it has one today, or a what-if has added it.
	Displaced bool
	// Terminating pods hold their room, but are no longer their workload's.
	Terminating bool
	// Unready is true of a pod that runs and is not ready, and of its replacement.
	Unready bool
	// Anchor says, as a clause, why an autoscaler would not evict a pod of the snapshot.
	Anchor string
	// HasClaims is true of a pod with PersistentVolumeClaims or ResourceClaims.
	HasClaims bool
	// Target is the one node for which a DaemonSet has made the pod.
	Target *Node

	object snapshot.Object
	// source is the snapshot's pod from which a workload without a template makes the replacement.
	source  []byte
	ordinal int
	gated   bool
	// unstarted is true of a pod that has a node, and is in the phase Pending.
	unstarted bool
	// owned are deleted with the pod.
	owned []owned
}

type owned struct {
	resource schema.GroupVersionResource
	key      types.NamespacedName
}

// Key is the pod's namespace and name.
func (p *Pod) Key() types.NamespacedName { return apiserver.KeyOf(p.object) }

// Healthy says whether a pod serves, or will once it has started.
func (p *Pod) Healthy() bool {
	return p.Node != nil && !p.Node.Unreachable && !p.Unready && !p.Terminating
}

// ComesWithNode is true of a DaemonSet's pod and of a static pod.
func (p *Pod) ComesWithNode() bool { return p.Workload.Kind == DaemonSet || p.Workload.Kind == Static }

// set changes a variable until the store is reverted.
func set[T any](c *Cluster, variable *T, value T) {
	before := *variable
	c.store.OnRevert(func() { *variable = before })
	*variable = value
}

func enter[T any](c *Cluster, list *[]T, item T) {
	*list = append(*list, item)
	c.store.OnRevert(func() { *list = (*list)[:len(*list)-1] })
}

func leave[T comparable](c *Cluster, list *[]T, item T) {
	if i := slices.Index(*list, item); i >= 0 {
		*list = slices.Delete(*list, i, i+1)
		c.store.OnRevert(func() { *list = slices.Insert(*list, i, item) })
	}
}

// Mark returns a function that undoes what has changed since. Marks nest.
func (c *Cluster) Mark() (revert func()) { return c.store.Mark() }

// Keep drops the latest mark, and leaves what has changed since to the one before it.
func (c *Cluster) Keep() { c.store.Keep() }

// Workload returns nil if there is none of that name.
func (c *Cluster) Workload(name string) *Workload {
	if i, found := slices.BinarySearchFunc(c.Workloads, name, func(w *Workload, name string) int { return strings.Compare(w.Name, name) }); found {
		return c.Workloads[i]
	}
	return nil
}

// Node returns nil if there is none of that name.
func (c *Cluster) Node(name string) *Node { return c.nodesByName[name] }

// LowestPriority is one that no placed pod is below.
func (c *Cluster) LowestPriority() int32 { return c.lowestPriority }

// Advertises says whether any node has a resource.
func (c *Cluster) Advertises(name corev1.ResourceName) bool { return c.advertised.Has(name) }

// Find returns a pod that is placed, or one that is pending in the snapshot. Otherwise it returns nil.
func (c *Cluster) Find(key types.NamespacedName) *Pod {
	for _, w := range c.Workloads {
		if i := slices.IndexFunc(w.Pods, func(p *Pod) bool { return p.Key() == key }); i >= 0 {
			return w.Pods[i]
		}
	}
	return c.placed[key]
}

// Spec decodes a pod.
func (c *Cluster) Spec(p *Pod) *corev1.Pod {
	spec := decodePod(p.object.Data)
	c.undoGKE(spec)
	return spec
}

// undoGKE gives a pod back to the default scheduler if GKE has renamed that, and says whether it had.
func (c *Cluster) undoGKE(pod *corev1.Pod) bool {
	renamed := pod.Spec.SchedulerName == podinfo.GKEScheduler && !c.servesGKE
	if renamed {
		pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	}
	return renamed
}

// Assumptions are sentences on where the copy may differ from the cluster.
func (c *Cluster) Assumptions() (notes []string) {
	if len(c.Unread) > 0 {
		notes = append(notes, fmt.Sprintf("You may not list %s, so they were left out.", wording.Series(c.Unread)))
	}
	if c.underGKE {
		notes = append(notes, "Pods that name "+podinfo.GKEScheduler+" were taken as the default scheduler's. It packs pods, by settings that GKE does not publish.")
	}
	return notes
}

// Refuse notes why a pod is still pending.
func (c *Cluster) Refuse(p *Pod, message string) { set(c, &p.Refusal, message) }

// Place puts a pending pod on a node. bound is what the schedulers see of it there, and claims are the ResourceClaims that
// were made for it while it was scheduled.
func (c *Cluster) Place(p *Pod, n *Node, bound snapshot.Object, claims ...string) {
	set(c, &p.object, bound)
	set(c, &p.Node, n)
	set(c, &p.Refusal, "")
	for _, name := range claims {
		enter(c, &p.owned, owned{snapshot.DeviceClaims, types.NamespacedName{Namespace: bound.Namespace, Name: name}})
	}
	enter(c, &n.Pods, p)
	c.lowestPriority = min(c.lowestPriority, p.Priority)
	c.store.PutEncoded(snapshot.Pods, bound)
	c.account(p, n, p.Key(), 1)
	c.store.OnRevert(func() { c.account(p, n, apiserver.KeyOf(bound), -1) })
}

// Unplace takes a pod off its node, and leaves it its volumes.
func (c *Cluster) Unplace(p *Pod) {
	n, key := p.Node, p.Key()
	if n == nil {
		return
	}
	c.releaseDevices(p)
	leave(c, &n.Pods, p)
	set(c, &p.Node, nil)
	c.store.Delete(snapshot.Pods, key)
	c.account(p, n, key, -1)
	c.store.OnRevert(func() { c.account(p, n, key, 1) })
}

func (c *Cluster) account(p *Pod, n *Node, key types.NamespacedName, sign int64) {
	for _, request := range p.Requests {
		n.Requested[request.Name] += sign * request.Value
	}
	if c.placed[key] = p; sign < 0 {
		delete(c.placed, key)
	}
}

// Delete removes a pod, and the claims that go with it.
func (c *Cluster) Delete(p *Pod) {
	n := p.Node
	c.Unplace(p)
	leave(c, &p.Workload.Pods, p)
	for _, object := range p.owned {
		if object.resource == snapshot.Claims {
			c.releaseVolume(object.key, n)
		}
		c.store.Delete(object.resource, object.key)
	}
}

// Preempted deletes a victim. Its replacement is due.
func (c *Cluster) Preempted(key types.NamespacedName) {
	if p := c.placed[key]; p != nil {
		if c.Lose(p); !p.Terminating {
			enter(c, &c.Victims, p)
		}
	}
}

// Lose deletes a pod, and leaves its replacement to CreateDue.
func (c *Cluster) Lose(p *Pod) {
	if c.Delete(p); !p.Terminating && p.Workload.Kind != Static {
		enter(c, &p.Workload.lost, p)
	}
}
