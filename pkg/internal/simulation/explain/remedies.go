package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/relax"
)

// remedy is one change to a pod.
type remedy struct {
	// subject is the same for remedies that differ only in an amount.
	subject string
	words   string
	// cost orders remedies by how much of the pod's intent they give up. That of a lower request is the share that it cuts.
	cost  float64
	apply func(*corev1.Pod)
	// keepsIntent is true if the pod still gets all that it was meant to.
	keepsIntent bool
}

const (
	costOfDomains = 1 + iota
	costOfToleration
	costOfNodeRule
	costOfPodRule
	costOfControlPlane
)

func newRemedy(words string, cost float64, apply func(*corev1.Pod)) *remedy {
	return &remedy{subject: words, words: words, cost: cost, apply: apply}
}

// tolerate is nil for the taints by which Kubernetes and autoscalers mark a node that is unfit or about to go.
func tolerate(taint corev1.Taint) *remedy {
	for _, prefix := range []string{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/", "ToBeDeletedByClusterAutoscaler"} {
		if strings.HasPrefix(taint.Key, prefix) {
			return nil
		}
	}
	toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	if taint.Value == "" {
		toleration.Operator = corev1.TolerationOpExists
	}
	r := newRemedy("tolerate the taint "+taint.ToString(), costOfToleration, func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
	})
	if taint.Key == "node-role.kubernetes.io/control-plane" || taint.Key == "node-role.kubernetes.io/master" {
		r.cost = costOfControlPlane
	}
	return r
}

func dropRule(change relax.Change) *remedy {
	return newRemedy(change.Words, costOfNodeRule, change.Apply)
}

// dropExpression is for a required node affinity of one term.
func dropExpression(expression corev1.NodeSelectorRequirement) *remedy {
	words := expressionWords(expression)
	return newRemedy(fmt.Sprintf("remove %s from the required node affinity", words), costOfNodeRule, func(pod *corev1.Pod) {
		required := podinfo.RequiredNodeAffinity(pod)
		if required == nil {
			return
		}
		term := &required.NodeSelectorTerms[0]
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool { return expressionWords(e) == words })
		// An empty term matches no node.
		if len(term.MatchExpressions) == 0 {
			relax.NodeAffinity().Apply(pod)
		}
	})
}

// lowerRequest is nil if nothing is free.
func lowerRequest(request cluster.Amount, free int64) *remedy {
	if mebibyte := int64(1 << 20); request.Name == corev1.ResourceMemory || request.Name == corev1.ResourceEphemeralStorage {
		free -= free % mebibyte
	}
	if free == 0 {
		return nil
	}
	target := cluster.Amount{Name: request.Name, Value: free}
	return &remedy{
		subject: string(request.Name), words: fmt.Sprintf("lower the pod's request for %s from %s to %s", request.Name, request, target),
		cost: 1 - float64(free)/float64(request.Value), apply: func(pod *corev1.Pod) { shrink(pod, target) },
	}
}

// shrink takes the excess from the largest request. That can take several rounds, as when an init container is as large.
func shrink(pod *corev1.Pod, target cluster.Amount) {
	valueIn := func(list corev1.ResourceList) int64 {
		if found := cluster.AmountsOf(corev1.ResourceList{target.Name: list[target.Name]}); len(found) > 0 {
			return found[0].Value
		}
		return 0
	}
	var all []*corev1.ResourceRequirements
	if pod.Spec.Resources != nil {
		all = append(all, pod.Spec.Resources)
	}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			all = append(all, &containers[i].Resources)
		}
	}
	for len(all) > 0 {
		excess := valueIn(resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{})) - target.Value
		largest := slices.MaxFunc(all, func(a, b *corev1.ResourceRequirements) int {
			return cmp.Compare(valueIn(a.Requests), valueIn(b.Requests))
		})
		value := valueIn(largest.Requests)
		if excess <= 0 || value <= 1 {
			return
		}
		if excess >= value {
			excess = value / 2
		}
		largest.Requests[target.Name] = *cluster.Amount{Name: target.Name, Value: value - excess}.Quantity()
		// The API server wants the limit of a resource that cannot be overcommitted to equal its request.
		if _, limited := largest.Limits[target.Name]; limited && (strings.Contains(string(target.Name), "/") || strings.HasPrefix(string(target.Name), corev1.ResourceHugePagesPrefix)) {
			largest.Limits[target.Name] = largest.Requests[target.Name]
		}
	}
}

// podRuleRemedies relax the rules that depend on other pods, which only a scheduler can judge.
func podRuleRemedies(spec *corev1.Pod) (remedies []*remedy) {
	for _, change := range relax.Domains(spec) {
		r := newRemedy(change.Words, costOfDomains, change.Apply)
		r.keepsIntent, remedies = true, append(remedies, r)
	}
	for _, change := range relax.PodRules(spec) {
		remedies = append(remedies, newRemedy(change.Words, costOfPodRule, change.Apply))
	}
	return remedies
}
