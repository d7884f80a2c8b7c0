package explain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const (
	// maxPinned bounds the nodes about which the scheduler is asked one by one.
	maxPinned = 200
	maxNames  = 3
	unasked   = "not asked about one by one; the scheduler's message counts their reasons"
)

// nodeGroup is nodes whose hindrances have the same words.
type nodeGroup []hinderedNode

type hinderedNode struct {
	*cluster.Node
	hindrances []hindrance
}

func (q *inquiry) groupNodes() (groups []nodeGroup) {
	index := map[string]int{}
	for _, n := range q.Nodes {
		hindrances, key := q.hindrances(n), ""
		for _, h := range hindrances {
			key += h.words + "\n"
		}
		if _, found := index[key]; !found {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], hinderedNode{n, hindrances})
	}
	return groups
}

// distance counts the signs that the pod is meant for other nodes.
func (g nodeGroup) distance() (signs int) {
	for _, h := range g[0].hindrances {
		if h.elsewhere {
			signs++
		}
	}
	return signs
}

// describeGroups gives the result its groups and its cause. Nodes for which the pod is meant come first.
func (q *inquiry) describeGroups(ctx context.Context, groups []nodeGroup) error {
	groups = slices.Clone(groups)
	slices.SortStableFunc(groups, func(a, b nodeGroup) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), cmp.Compare(len(a[0].hindrances), len(b[0].hindrances)), cmp.Compare(len(b), len(a)))
	})
	for _, group := range groups {
		if len(group[0].hindrances) > 0 {
			q.result.Groups = append(q.result.Groups, group.describe())
			continue
		}
		asked, err := q.askAbout(ctx, group)
		if err != nil {
			return err
		}
		q.result.Groups = append(q.result.Groups, asked...)
	}
	nearest := q.result.Groups[0]
	where := "on " + wording.FirstFew(nearest.Nodes, maxNames)
	switch {
	case groups[0].distance() > 0:
		where = "no node suits it; the fewest obstacles are " + where
	case len(q.volumes) > 0:
		where = "it is tied to " + q.volumes[0].words + "; there, " + where
	}
	q.result.Cause = where + ": " + strings.Join(nearest.Obstacles, "; ")
	return nil
}

func (g nodeGroup) describe() (described report.NodeGroup) {
	for _, n := range g {
		described.Nodes = append(described.Nodes, n.Name)
	}
	for i, h := range g[0].hindrances {
		if name := h.short.Name; name != "" {
			roomiest := slices.MaxFunc(g, func(a, b hinderedNode) int { return cmp.Compare(a.Free(name), b.Free(name)) })
			h.words += fmt.Sprintf(": the pod requests %s, and %s has %s free", h.short, roomiest.Name, cluster.Amount{Name: name, Value: roomiest.Free(name)})
			if len(g) > 1 {
				h.words += ", the most of these"
			}
			h.words += g.leaving(name)
		}
		var holders []*cluster.Pod
		for _, n := range g {
			holders = append(holders, n.hindrances[i].holders...)
		}
		if len(holders) > 0 {
			h.words += " by " + podWords(holders)
		}
		described.Obstacles = append(described.Obstacles, h.words)
	}
	return described
}

func podWords(pods []*cluster.Pod) string {
	return wording.Plural(len(pods), "pod") + " " + wording.FirstFew(namesOf(pods), maxNames)
}

// leaving names a terminating pod that still holds some of a resource, if there is one.
func (g nodeGroup) leaving(resource corev1.ResourceName) string {
	for _, n := range g {
		for _, p := range n.Pods {
			if i := slices.IndexFunc(p.Requests, func(a cluster.Amount) bool { return a.Name == resource }); p.Terminating && i >= 0 {
				return fmt.Sprintf("; pod %s on %s is terminating, and holds %s until it has gone", p.Key(), n.Name, p.Requests[i])
			}
		}
	}
	return ""
}

// askAbout groups nodes by the scheduler's words, since no log level gives its refusal of each node.
func (q *inquiry) askAbout(ctx context.Context, group nodeGroup) (described []report.NodeGroup, err error) {
	byWords, stride := map[string][]string{}, (len(group)+maxPinned-1)/maxPinned
	for i, n := range group {
		words := unasked
		if i%stride == 0 {
			a, err := q.offer(ctx, n.Node, nil)
			if err != nil {
				return nil, err
			}
			words = q.refusalOfOne(a)
		}
		byWords[words] = append(byWords[words], n.Name)
	}
	for _, words := range slices.Sorted(maps.Keys(byWords)) {
		nodes := byWords[words]
		if strings.Contains(words, "anti-affinity") {
			if repelling := q.repelling(nodes); len(repelling) > 0 {
				words += ", because of " + podWords(repelling)
			}
		}
		described = append(described, report.NodeGroup{Nodes: nodes, Obstacles: []string{words}})
	}
	weight := func(g report.NodeGroup) int {
		if g.Obstacles[0] == unasked {
			return 0
		}
		return len(g.Nodes)
	}
	slices.SortStableFunc(described, func(a, b report.NodeGroup) int { return cmp.Compare(weight(b), weight(a)) })
	return described, nil
}

// refusalOfOne words the answer for a pinned copy. Spreading counts only the nodes that a pod may go to, so the
// pin hides that refusal.
func (q *inquiry) refusalOfOne(a scheduler.Answer) string {
	switch {
	case a.Node == "":
		return "the scheduler says: " + refusal.OfOneNode(a.Message)
	case refusal.BySpreading(q.result.Message):
		return "the pod's replicas would be spread less evenly than its topology spread constraints allow"
	default:
		return "refused only when the scheduler compares it with other nodes"
	}
}
