package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/relax"
)

// hindrance is one thing that keeps a pod off a node, and its remedy.
type hindrance struct {
	// words are the same on every node that has the hindrance.
	words string
	// short is the request that does not fit, if the node has some of that resource.
	short cluster.Amount
	// holders are the pods that have the host port.
	holders []*cluster.Pod
	// elsewhere is true if it says that the pod is meant for other nodes.
	elsewhere bool
	// remedy is nil if no change to the pod would be sensible.
	remedy *remedy
}

// hindrances returns all that can be seen without asking a scheduler, which would name only the first.
func (q *inquiry) hindrances(n *cluster.Node) []hindrance {
	found := slices.Concat(q.taintHindrances(n), q.labelHindrances(n))
	for _, volume := range q.volumes {
		if !matches(n, volume.terms...) {
			found = append(found, hindrance{words: "out of reach of " + volume.words})
		}
	}
	for i := range found {
		found[i].elsewhere = found[i].words != cordoned
	}
	return append(found, q.roomHindrances(n)...)
}

const cordoned = "cordoned"

// tiedVolume is one that only some nodes can reach.
type tiedVolume struct {
	words string
	terms []corev1.NodeSelectorTerm
}

func tiedVolumes(c *cluster.Cluster, pod *corev1.Pod) (tied []tiedVolume) {
	for _, claim := range cluster.ClaimsOf(pod) {
		if _, volume := c.Claim(claim); volume != nil && volume.Spec.NodeAffinity != nil && volume.Spec.NodeAffinity.Required != nil {
			terms := volume.Spec.NodeAffinity.Required.NodeSelectorTerms
			tied = append(tied, tiedVolume{fmt.Sprintf("the volume of claim %s, which needs %s", claim.Name, termWords(terms)), terms})
		}
	}
	return tied
}

func (q *inquiry) taintHindrances(n *cluster.Node) (found []hindrance) {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, q.spec.Spec.Tolerations, &taint, true)
	}
	if n.Spec.Unschedulable && repels(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		found = append(found, hindrance{words: cordoned})
	}
	for _, taint := range n.Spec.Taints {
		if repels(taint) && (taint.Key != corev1.TaintNodeUnschedulable || !n.Spec.Unschedulable) {
			h := hindrance{words: fmt.Sprintf("the taint %s, which the pod does not tolerate", taint.ToString())}
			if !q.wouldWaste(n) {
				h.remedy = tolerate(taint)
			}
			found = append(found, h)
		}
	}
	return found
}

// wouldWaste says whether a node has GPUs, and the pod asks for no device. Its taint is there to keep just such pods off.
func (q *inquiry) wouldWaste(n *cluster.Node) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(n.Allocatable)), cluster.IsGPU) && q.pod.Target == nil && len(q.spec.Spec.ResourceClaims) == 0 &&
		!slices.ContainsFunc(q.pod.Requests, func(request cluster.Amount) bool { return strings.Contains(string(request.Name), "/") })
}

func (q *inquiry) labelHindrances(n *cluster.Node) (found []hindrance) {
	selector := q.spec.Spec.NodeSelector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if value, has := n.Labels[key]; !has || value != selector[key] {
			found = append(found, hindrance{
				words: fmt.Sprintf("no label %s=%s, which the pod's nodeSelector asks for", key, selector[key]), remedy: dropRule(relax.Selector(key, selector[key])),
			})
		}
	}
	required := podinfo.RequiredNodeAffinity(q.spec)
	if required == nil || matches(n, required.NodeSelectorTerms...) {
		return found
	}
	if q.pod.Target != nil {
		return append(found, hindrance{words: "not the node for which the DaemonSet made this pod"})
	}
	const unmet = "no match for the pod's required node affinity: "
	if terms := required.NodeSelectorTerms; len(terms) != 1 || len(terms[0].MatchFields) > 0 || len(terms[0].MatchExpressions) == 0 {
		return append(found, hindrance{words: unmet + termWords(terms), remedy: dropRule(relax.NodeAffinity())})
	}
	for _, expression := range required.NodeSelectorTerms[0].MatchExpressions {
		if !matches(n, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{expression}}) {
			found = append(found, hindrance{words: unmet + expressionWords(expression), remedy: dropExpression(expression)})
		}
	}
	return found
}

func (q *inquiry) roomHindrances(n *cluster.Node) (found []hindrance) {
	for _, request := range q.pod.Requests {
		switch free := n.Free(request.Name); {
		case request.Value <= free:
		case n.Allocatable[request.Name] == 0 && q.BacksWithDevices(q.spec): // Only the scheduler can count devices.
		case request.Name == corev1.ResourcePods:
			found = append(found, hindrance{words: "no room for more pods"})
		case n.Allocatable[request.Name] == 0:
			found = append(found, hindrance{words: fmt.Sprintf("no %s at all", request.Name)})
		default:
			found = append(found, hindrance{words: fmt.Sprintf("too little %s", request.Name), short: request, remedy: lowerRequest(request, free)})
		}
	}
	for _, port := range q.pod.Ports {
		if holders := slices.DeleteFunc(slices.Clone(n.Pods), func(p *cluster.Pod) bool { return !slices.ContainsFunc(p.Ports, port.Clashes) }); len(holders) > 0 {
			found = append(found, hindrance{words: fmt.Sprintf("host port %d is in use", port.Port), holders: holders})
		}
	}
	return found
}

func matches(n *cluster.Node, terms ...corev1.NodeSelectorTerm) bool {
	matches, err := schedulinghelpers.MatchNodeSelectorTerms(n.Node, &corev1.NodeSelector{NodeSelectorTerms: terms})
	return err == nil && matches
}

func termWords(terms []corev1.NodeSelectorTerm) string {
	var alternatives []string
	for _, term := range terms {
		alternatives = append(alternatives, expressionWords(slices.Concat(term.MatchExpressions, term.MatchFields)...))
	}
	return strings.Join(alternatives, ", or ")
}

func expressionWords(expressions ...corev1.NodeSelectorRequirement) string {
	var parts []string
	for _, e := range expressions {
		words := e.Key + " " + string(e.Operator)
		if len(e.Values) > 0 {
			words += " (" + strings.Join(e.Values, ", ") + ")"
		}
		parts = append(parts, words)
	}
	return strings.Join(parts, " and ")
}
