package recommend

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// want is a pod that lacks room. Its zero value stands for any node.
type want struct {
	workload string
	spec     *corev1.Pod
	requests []cluster.Amount
	// home is its node of today, if it has one. tied is true if its claims need a node like that.
	home *cluster.Node
	tied bool
	// A node in zone helps most, and one in avoid does not.
	zone, avoid string
}

func (c *consolidation) wantOf(p *cluster.Pod) want {
	w := want{workload: p.Workload.Name, spec: c.Spec(p), requests: p.Requests, home: c.homes[[2]string{p.Workload.Namespace, p.Origin}], tied: p.HasClaims}
	if w.home != nil {
		w.zone = w.home.Zone()
	}
	return w
}

// wantOn stands for a workload by one of its pods, if possible on a node that is to go.
func (c *consolidation) wantOn(workload string, gone []*cluster.Node) want {
	w := c.Workload(workload)
	if len(w.Pods) == 0 {
		return want{}
	}
	return c.wantOf(w.Pods[max(0, slices.IndexFunc(w.Pods, func(p *cluster.Pod) bool { return slices.Contains(gone, p.Node) }))])
}

// tightestZone is the one with least room for more of a want's like.
func (c *consolidation) tightestZone(w want) string {
	admits, room := podinfo.Admits(&w.spec.Spec, func(*corev1.Taint) bool { return false }), map[string]int64{}
	for _, n := range c.Nodes {
		if fit := n.Free(corev1.ResourcePods); admits(n.Node) {
			for _, r := range w.requests {
				fit = min(fit, n.Free(r.Name)/r.Value)
			}
			room[n.Zone()] += fit
		}
	}
	if len(room) == 0 || w.tied {
		return w.zone
	}
	return slices.MinFunc(slices.Sorted(maps.Keys(room)), func(a, b string) int { return cmp.Compare(room[a], room[b]) })
}

// putBack keeps, for each want, the cheapest node that could help, and always at least one.
func (c *consolidation) putBack(gone []*cluster.Node, wants []want) []*cluster.Node {
	kept, before := map[*cluster.Node]amounts{}, len(gone)
	gone = slices.Clone(gone)
	for _, w := range wants {
		if w.spec == nil {
			continue
		}
		admits := podinfo.Admits(&w.spec.Spec, func(*corev1.Taint) bool { return false })
		helps := func(n *cluster.Node, room amounts) bool {
			return admits(n.Node) && (w.avoid == "" || !c.study.zoned || n.Zone() != w.avoid) &&
				!slices.ContainsFunc(w.requests, func(r cluster.Amount) bool { return float64(r.Value) > room[r.Name] })
		}
		likeHome := func(n *cluster.Node) bool {
			return (w.zone == "" || w.zone == w.avoid || n.Zone() == w.zone) && (!w.tied || w.home == nil || n.Pool == w.home.Pool)
		}
		var helper *cluster.Node
		for n, room := range kept {
			if helps(n, room) && (!w.tied || likeHome(n)) {
				helper = n
			}
		}
		if helper == nil {
			useful := slices.DeleteFunc(slices.Clone(gone), func(n *cluster.Node) bool { room, _ := roomOf(n); return n != w.home && !helps(n, room) })
			if len(useful) == 0 {
				continue
			}
			helper = slices.MinFunc(useful, func(a, b *cluster.Node) int {
				return cmp.Or(falseFirst(!likeHome(a), !likeHome(b)), cmp.Compare(a.Hourly, b.Hourly), falseFirst(a != w.home, b != w.home))
			})
			kept[helper], _ = roomOf(helper)
			c.needed[helper], gone = w.workload, slices.DeleteFunc(gone, func(n *cluster.Node) bool { return n == helper })
		}
		for _, r := range w.requests {
			kept[helper][r.Name] -= float64(r.Value)
		}
	}
	if len(gone) == before {
		gone = gone[:before-1]
	}
	return gone
}

func falseFirst(a, b bool) int {
	if a == b {
		return 0
	} else if b {
		return -1
	}
	return 1
}
