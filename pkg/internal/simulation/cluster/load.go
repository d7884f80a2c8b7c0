package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// optional are the resources that kube-scheduler does not list itself, and that a user may therefore be unable to.
var optional = sets.New(
	snapshot.Deployments, snapshot.DaemonSets, snapshot.Jobs, snapshot.CronJobs, snapshot.PriorityClasses, snapshot.RuntimeClasses,
	snapshot.LimitRanges, snapshot.DeviceClaimTemplates, snapshot.Rules, snapshot.ClusterRules,
)

// reader lists a source, and keeps the first error.
type reader struct {
	ctx    context.Context
	source snapshot.Source
	// added are the objects of a what-if that make no pods, and take the place of the source's.
	added  map[schema.GroupVersionResource][]snapshot.Object
	unread []string
	empty  map[schema.GroupVersionResource]bool
	err    error
}

func (r *reader) list(resource schema.GroupVersionResource) []snapshot.Object {
	if r.err != nil {
		return nil
	}
	list, err := r.source.List(r.ctx, resource)
	if apierrors.IsForbidden(err) && optional.Has(resource) {
		r.unread, err = append(r.unread, resource.GroupResource().String()), nil
	}
	r.err, r.empty[resource] = err, len(list.Objects) == 0
	return append(slices.Clip(list.Objects), r.added[resource]...)
}

func (r *reader) stored(store *apiserver.Store, resource schema.GroupVersionResource) []snapshot.Object {
	list, err := store.List(resource)
	r.err, r.empty[resource] = cmp.Or(r.err, err), len(list.Objects) == 0
	return list.Objects
}

// each decodes objects of a built-in kind ahead of their use, and uses them in order.
func each[T any, P interface {
	*T
	snapshot.Message
}](r *reader, objects []snapshot.Object, use func(P, snapshot.Object)) {
	const batch = 512
	var ahead sync.WaitGroup
	decode := func(objects []snapshot.Object) ([]T, []error) {
		decoded, errs := make([]T, min(batch, len(objects))), make([]error, min(batch, len(objects)))
		ahead.Go(func() {
			for i := range decoded {
				errs[i] = P(&decoded[i]).Unmarshal(objects[i].Data)
			}
		})
		return decoded, errs
	}
	defer ahead.Wait()
	for next, nextErrs := decode(objects); len(objects) > 0 && r.err == nil; {
		ahead.Wait()
		decoded, errs, current := next, nextErrs, objects
		objects = objects[len(decoded):]
		next, nextErrs = decode(objects)
		for i := range decoded {
			if errs[i] != nil {
				r.err = fmt.Errorf("decoding %s: %w", current[i].Name, errs[i])
				return
			}
			// A copy, lest what is kept of one object keep the whole batch.
			one := decoded[i]
			use(&one, current[i])
		}
		r.err = cmp.Or(r.err, context.Cause(r.ctx))
	}
}

// LoadOptions say what Load has besides its source.
type LoadOptions struct {
	// Added are the objects of a what-if. Load takes those that make no pods and are no nodes.
	Added []runtime.Object
	// WholePods shows the schedulers more of a running pod than upstream's plugins read.
	WholePods bool
	// ServesGKE is true if a scheduler has a profile with the name of GKE's.
	ServesGKE bool
}

// Load reads the cluster, and puts each pod on its node. No scheduler may have listed the store.
func Load(ctx context.Context, store *apiserver.Store, source snapshot.Source, options LoadOptions) (*Cluster, error) {
	c := &Cluster{
		store: store, nodesByName: map[string]*Node{}, placed: map[types.NamespacedName]*Pod{}, advertised: sets.New[corev1.ResourceName](), census: census{},
		lowestPriority: math.MaxInt32, servesGKE: options.ServesGKE,
	}
	r := &reader{ctx: ctx, source: source, added: map[schema.GroupVersionResource][]snapshot.Object{}, empty: map[schema.GroupVersionResource]bool{}}
	c.lacking = r.empty
	each(r, r.stored(store, snapshot.Nodes), func(node *corev1.Node, _ snapshot.Object) { c.enterNode(node) })
	if r.err == nil && len(c.Nodes) == 0 {
		return nil, errors.New("there are no nodes, so nothing can be placed; a snapshot needs the cluster's nodes beside its pods")
	}
	// The pods go first, lest one be newer than its controller or its claim.
	pods := r.list(snapshot.Pods)
	store.StartEmpty(snapshot.Pods, "Pod")
	store.StartEmpty(snapshot.ReplicaSets, "ReplicaSet")
	store.StartEmpty(snapshot.StatefulSets, "StatefulSet")
	store.StartEmpty(snapshot.ReplicationControllers, "ReplicationController")
	for _, object := range options.Added {
		r.err = cmp.Or(r.err, c.addPassive(r, object))
	}
	c.admission = loadAdmission(r, store)
	c.storage = loadStorage(r, store)
	c.devices = loadDevices(r, store)
	c.today = c.loadAssignments(r)
	c.assignments = c.today

	l := newLoader(c)
	l.wholePods = options.WholePods
	l.readControllers(r)
	each(r, pods, l.readPod)
	if r.err == nil {
		r.err = l.finish()
	}
	c.dropAttachments(r)
	// In a live cluster, anybody can name a node that does not exist, and a controller may just be about to make its pods.
	if source.Saved() {
		c.NodeGaps, c.PodGaps = slices.Concat(source.Gaps(), l.nodeGaps()), l.podGaps()
		c.OnlyPods = c.lacking[snapshot.ReplicaSets] && c.lacking[snapshot.StatefulSets] &&
			slices.ContainsFunc(c.Workloads, func(w *Workload) bool {
				return len(w.Pods) > 0 && w.template == nil && (w.Kind == Deployment || w.Kind == StatefulSet)
			})
	}
	c.Unread = r.unread
	return c, r.err
}

func (c *Cluster) enterNode(spec *corev1.Node) *Node {
	n := &Node{Pool: poolOf(spec), Allocatable: map[corev1.ResourceName]int64{}, Requested: map[corev1.ResourceName]int64{}}
	for _, has := range AmountsOf(spec.Status.Allocatable) {
		n.Allocatable[has.Name] = has.Value
		c.advertised.Insert(has.Name)
	}
	n.Unreachable, n.Anchor, n.size = isUnreachable(spec), snapshot.Anchor(spec.Annotations), sizeOf(&spec.Status)
	spec.Annotations, spec.Status = nil, corev1.NodeStatus{}
	n.Node = spec
	i, _ := slices.BinarySearchFunc(c.Nodes, spec.Name, func(other *Node, name string) int { return cmp.Compare(other.Name, name) })
	c.Nodes, c.nodesByName[spec.Name] = slices.Insert(c.Nodes, i, n), n
	c.store.OnRevert(func() {
		c.Nodes = slices.Delete(c.Nodes, i, i+1)
		delete(c.nodesByName, spec.Name)
	})
	return n
}
