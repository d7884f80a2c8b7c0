package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
)

// hindrance is one thing that keeps a pod off a node. Unlike a misfit, it comes with its remedy.
type hindrance struct {
	// words are the same on every node that has the hindrance.
	words string
	// short is the request that does not fit, if the node has some of that resource.
	short amount
	// remedy is nil if no change to the pod would be sensible.
	remedy *remedy
}

// hindrances returns all that can be seen without asking a scheduler, which would name only the first.
func (q *inquiry) hindrances(n *node) []hindrance {
	found := slices.Concat(q.taintHindrances(n), q.labelHindrances(n), q.roomHindrances(n))
	for _, name := range claimsOf(q.spec) {
		if volume := q.world.claims[name].volume; volume != nil && volumehelpers.CheckNodeAffinity(volume, n.Labels) != nil {
			found = append(found, hindrance{words: fmt.Sprintf("cannot reach volume %s of claim %s", volume.Name, name.Name)})
		}
	}
	return found
}

func (q *inquiry) taintHindrances(n *node) (found []hindrance) {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, q.spec.Spec.Tolerations, &taint, true)
	}
	if n.Spec.Unschedulable && repels(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		found = append(found, hindrance{words: "cordoned"})
	}
	for _, taint := range n.Spec.Taints {
		if repels(taint) && (taint.Key != corev1.TaintNodeUnschedulable || !n.Spec.Unschedulable) {
			found = append(found, hindrance{words: fmt.Sprintf("the taint %s, which the pod does not tolerate", taint.ToString()), remedy: tolerate(taint)})
		}
	}
	return found
}

func (q *inquiry) labelHindrances(n *node) (found []hindrance) {
	selector := q.spec.Spec.NodeSelector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if value, has := n.Labels[key]; !has || value != selector[key] {
			found = append(found, hindrance{
				words: fmt.Sprintf("no label %s=%s, which the pod's nodeSelector asks for", key, selector[key]), remedy: dropSelector(key, selector[key]),
			})
		}
	}
	required := requiredNodeAffinity(q.spec)
	if required == nil || n.matches(required.NodeSelectorTerms...) {
		return found
	}
	if q.pod.workload.kind == daemon {
		return append(found, hindrance{words: "not the node for which the DaemonSet made this pod"})
	}
	const unmet = "no match for the pod's required node affinity: "
	if terms := required.NodeSelectorTerms; len(terms) != 1 || len(terms[0].MatchFields) > 0 || len(terms[0].MatchExpressions) == 0 {
		var alternatives []string
		for _, term := range terms {
			alternatives = append(alternatives, expressionWords(slices.Concat(term.MatchExpressions, term.MatchFields)...))
		}
		return append(found, hindrance{words: unmet + strings.Join(alternatives, ", or "), remedy: dropNodeAffinity()})
	}
	for _, expression := range required.NodeSelectorTerms[0].MatchExpressions {
		if !n.matches(corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{expression}}) {
			found = append(found, hindrance{words: unmet + expressionWords(expression), remedy: dropExpression(expression)})
		}
	}
	return found
}

func (q *inquiry) roomHindrances(n *node) (found []hindrance) {
	for _, request := range q.pod.requests {
		switch free := n.free(request.name); {
		case request.value <= free:
		case request.name == corev1.ResourcePods:
			found = append(found, hindrance{words: "no room for more pods"})
		case n.allocatable[request.name] == 0:
			found = append(found, hindrance{words: fmt.Sprintf("no %s at all", request.name)})
		default:
			found = append(found, hindrance{words: fmt.Sprintf("too little %s", request.name), short: request, remedy: lowerRequest(request, free)})
		}
	}
	for _, port := range q.pod.ports {
		if slices.ContainsFunc(n.ports, port.clashes) {
			found = append(found, hindrance{words: fmt.Sprintf("host port %d is in use", port.port)})
		}
	}
	return found
}

func requiredNodeAffinity(pod *corev1.Pod) *corev1.NodeSelector {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func (n *node) matches(terms ...corev1.NodeSelectorTerm) bool {
	matches, err := schedulinghelpers.MatchNodeSelectorTerms(n.Node, &corev1.NodeSelector{NodeSelectorTerms: terms})
	return err == nil && matches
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
