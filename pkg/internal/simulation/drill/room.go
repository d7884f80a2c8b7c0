package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/relax"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// nodeType is the nodes of one pool, zone and size, of which more could be added.
type nodeType struct {
	like *cluster.Node
	// twin is a healthy one, as it was before any drill.
	twin *corev1.Node
}

type newNode struct {
	*nodeType
	spec *corev1.Node
}

// learnNodes finds out what more nodes there could be, and what would come with them.
func (d *driller) learnNodes() {
	d.daemonSets = slices.DeleteFunc(slices.Clone(d.Workloads), func(w *cluster.Workload) bool { return w.Kind != cluster.DaemonSet })
	d.types, d.autoscaler = nodeTypes(d.Cluster), findAutoscaler(d.Cluster)
}

// NodeFor returns one more node on which the scheduler has placed a pending pod, or nil. It leaves the cluster as it was.
func NodeFor(ctx context.Context, s *session.Session, p *cluster.Pod) (*report.NodesToAdd, error) {
	defer s.Mark()()
	t := &trial{driller: &driller{Session: s}, mends: newMends(), effects: map[*cluster.Workload]*effect{}}
	t.learnNodes()
	for _, sibling := range p.Workload.Pods {
		t.effectOn(sibling)
	}
	if err := t.makeRoom(ctx, []*cluster.Pod{p}); err != nil || len(t.mends.nodes) == 0 {
		return nil, err
	}
	return &t.mends.nodesToAdd(t.autoscaler != "")[0], nil
}

func nodeTypes(c *cluster.Cluster) (types []*nodeType) {
	type key struct {
		pool, zone, size string
		controlPlane     bool
	}
	seen := map[key]bool{}
	for _, n := range c.Nodes {
		k := key{n.Pool, n.Zone(), n.Labels[corev1.LabelInstanceTypeStable], podinfo.IsControlPlane(n.Node)}
		if !seen[k] && !n.Unreachable && len(n.Allocatable) > 0 {
			seen[k], types = true, append(types, &nodeType{like: n, twin: c.Twin(n, "new-"+n.Name)})
		}
	}
	return types
}

// usable leaves out the types that an outage would take too.
func (t *trial) usable() []*nodeType {
	return slices.DeleteFunc(slices.Clone(t.types), func(nt *nodeType) bool {
		return t.kind == report.Outage && t.takes(&cluster.Node{Node: nt.twin, Pool: nt.like.Pool})
	})
}

func (t *trial) another(nt *nodeType) newNode {
	t.serial++
	return newNode{nt, t.Rename(nt.twin, fmt.Sprintf("%s-%d", nt.twin.Name, t.serial))}
}

func (t *trial) bringUp(ctx context.Context, nodes ...newNode) error {
	specs := make([]*corev1.Node, len(nodes))
	for i, n := range nodes {
		if err := t.Equip(n.spec.Name, n.like.Name); err != nil {
			return err
		}
		specs[i] = n.spec
	}
	return t.addNodes(ctx, specs)
}

// makeRoom adds nodes as an autoscaler would: for the largest pod first, and one at a time.
func (t *trial) makeRoom(ctx context.Context, pods []*cluster.Pod) error {
	pods, err := t.helpedByNodes(ctx, slices.DeleteFunc(slices.Clone(pods), func(p *cluster.Pod) bool { return p.Node != nil }))
	if err != nil {
		return err
	}
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(request(b, corev1.ResourceCPU), request(a, corev1.ResourceCPU)), cmp.Compare(request(b, corev1.ResourceMemory), request(a, corev1.ResourceMemory)))
	})
	inVain := map[*cluster.Workload]bool{}
	for i, p := range pods {
		if inVain[p.Workload] {
			continue
		}
		if err := t.place(ctx, pods[i:i+1]); err != nil {
			return err
		}
		for _, nt := range t.typesFor(p) {
			if _, err := t.attempt(pods[i:i+1], func() error {
				n := t.another(nt)
				t.mends.nodes = append(t.mends.nodes, n)
				return cmp.Or(t.bringUp(ctx, n), t.place(ctx, pods[i:i+1]))
			}); err != nil {
				return err
			}
			if p.Node != nil {
				break
			}
		}
		t.mends.housed[p.Workload] = t.mends.housed[p.Workload] || p.Node != nil
		inVain[p.Workload] = p.Node == nil && !p.HasClaims
	}
	return nil
}

// helpedByNodes saves trying each type for each pod: it adds one node of every type, and asks once for each pod.
func (t *trial) helpedByNodes(ctx context.Context, pods []*cluster.Pod) (helped []*cluster.Pod, err error) {
	var types []*nodeType
	pods = slices.DeleteFunc(pods, func(p *cluster.Pod) bool {
		suitable := t.typesFor(p)
		for _, nt := range suitable {
			if !slices.Contains(types, nt) {
				types = append(types, nt)
			}
		}
		return len(suitable) == 0
	})
	defer t.Mark()()
	for _, nt := range types {
		n := t.another(nt)
		_, err := t.AddNode(n.spec)
		if err = cmp.Or(err, t.Equip(n.spec.Name, nt.like.Name)); err != nil {
			return nil, err
		}
	}
	fits := map[*cluster.Workload]bool{}
	for _, p := range pods {
		if _, asked := fits[p.Workload]; !asked && needsOnlyRoom(t.Spec(p), p) {
			fits[p.Workload] = true
		} else if !asked || p.HasClaims && !fits[p.Workload] {
			answer, err := t.Ask(ctx, t.Side.For(p.Profile), t.Question(scheduler.Try, p))
			if err != nil {
				return nil, err
			}
			fits[p.Workload] = answer.Node != ""
		}
		if fits[p.Workload] {
			helped = append(helped, p)
		}
	}
	return helped, nil
}

// needsOnlyRoom says whether nothing but its size is likely to keep a pod off an empty node that it selects.
func needsOnlyRoom(spec *corev1.Pod, p *cluster.Pod) bool {
	return !p.HasClaims && len(p.Ports) == 0 && len(relax.PodRules(spec)) == 0 && !refusal.BySpreading(p.Refusal)
}

// typesFor returns the types that a pending pod's own rules allow: its present pool first, then pools that are open to all,
// then the zone that has had fewest, then the smallest.
func (t *trial) typesFor(p *cluster.Pod) []*nodeType {
	if p.Node != nil || p.Obstacle != "" || t.Side.For(p.Profile) == nil {
		return nil
	}
	admits := podinfo.Admits(&t.Spec(p).Spec, func(*corev1.Taint) bool { return false })
	types := slices.DeleteFunc(t.usable(), func(nt *nodeType) bool {
		room := nt.like.Allocatable
		return !admits(nt.twin) || request(p, corev1.ResourceCPU) > room[corev1.ResourceCPU] || request(p, corev1.ResourceMemory) > room[corev1.ResourceMemory]
	})
	added, home := map[string]int{}, t.effects[p.Workload].pool
	for _, n := range t.mends.nodes {
		added[n.like.Zone()]++
	}
	slices.SortStableFunc(types, func(a, b *nodeType) int {
		return cmp.Or(
			compareFlags(a.like.Pool != home, b.like.Pool != home), compareFlags(podinfo.IsControlPlane(a.twin), podinfo.IsControlPlane(b.twin)),
			cmp.Compare(len(a.twin.Spec.Taints), len(b.twin.Spec.Taints)), cmp.Compare(added[a.like.Zone()], added[b.like.Zone()]),
			cmp.Compare(a.like.Allocatable[corev1.ResourceCPU], b.like.Allocatable[corev1.ResourceCPU]),
		)
	})
	return types
}

func request(p *cluster.Pod, name corev1.ResourceName) int64 {
	if i := slices.IndexFunc(p.Requests, func(a cluster.Amount) bool { return a.Name == name }); i >= 0 {
		return p.Requests[i].Value
	}
	return 0
}

// place offers pods without letting them preempt, since a remedy must not move the harm to another workload.
func (t *trial) place(ctx context.Context, pods []*cluster.Pod) error {
	polite := *t.Session
	polite.NeverPreempt = true
	_, err := polite.Schedule(ctx, pods...)
	return err
}

type changer func(*corev1.Pod) []relax.Change

// concessions are the changes that give up a rule: each alone, and then all that are about other pods.
func concessions(pod *corev1.Pod) []relax.Change {
	podRules := relax.PodRules(pod)
	changes := slices.Concat(podRules, relax.NodeRules(pod))
	if len(podRules) > 1 {
		changes = append(changes, relax.Join(podRules...))
	}
	return changes
}

func (m *mends) nodesToAdd(autoscaled bool) (all []report.NodesToAdd) {
	for _, n := range m.nodes {
		i := slices.IndexFunc(all, func(some report.NodesToAdd) bool { return some.Like == n.like.Name })
		if i < 0 {
			i, all = len(all), append(all, report.NodesToAdd{Pool: n.like.Pool, Zone: n.like.Zone(), Like: n.like.Name, Autoscaled: autoscaled && n.like.Managed()})
		}
		all[i].Count++
	}
	slices.SortFunc(all, func(a, b report.NodesToAdd) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Zone, b.Zone))
	})
	return all
}
