package judge

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

func TestOnlyAShownAbsenceOfHarmIsSafe(t *testing.T) {
	covered := report.Candidate{Forecast: report.Forecast{Coverage: report.Coverage{Pods: 1}}}
	with := func(change func(*report.Candidate)) report.Candidate {
		c := covered
		change(&c)
		return c
	}
	scoring, harmful := with(func(c *report.Candidate) { c.OnlyScoring = true }), with(func(c *report.Candidate) { c.Findings = []report.Finding{{}} })
	for name, test := range map[string]struct {
		candidate report.Candidate
		in        Circumstances
		want      report.Verdict
	}{
		"all is covered":                        {covered, Circumstances{NeedsPods: true}, report.Safe},
		"a pod is not covered":                  {covered, Circumstances{Doubts: true}, report.Inconclusive},
		"time ran out":                          {with(func(c *report.Candidate) { c.Coverage.OutOfTime = true }), Circumstances{}, report.Inconclusive},
		"the scheduler failed":                  {with(func(c *report.Candidate) { c.Error = "exit" }), Circumstances{}, report.Inconclusive},
		"a preview has no pods":                 {report.Candidate{OnlyScoring: true}, Circumstances{NeedsPods: true}, report.Inconclusive},
		"the operator's cluster is empty":       {report.Candidate{}, Circumstances{}, report.Safe},
		"pods are missing":                      {covered, Circumstances{LacksPods: true}, report.Inconclusive},
		"pods are missing beside a finding":     {harmful, Circumstances{LacksPods: true}, report.Harmful},
		"nodes are missing beside a finding":    {harmful, Circumstances{LacksNodes: true}, report.Inconclusive},
		"scoring does not depend on a gap":      {scoring, Circumstances{LacksNodes: true}, report.Safe},
		"a what-if does":                        {scoring, Circumstances{LacksNodes: true, WhatIf: true}, report.Inconclusive},
		"a what-if leaves a pod without a node": {scoring, Circumstances{WhatIf: true, Displaced: 1}, report.DoesNotFit},
		"a what-if's pod is not covered":        {scoring, Circumstances{WhatIf: true, Unsettled: true}, report.Inconclusive},
	} {
		if got, reason := Verdict(test.candidate, test.in); got != test.want || (reason != "") != (got == report.Inconclusive) {
			t.Errorf("%s: got %s (%s), want %s", name, got, reason, test.want)
		}
	}
}

func TestAChangeAffectsEveryPodThatCouldTellIt(t *testing.T) {
	node := func(labels map[string]string, taints ...corev1.Taint) *cluster.Node {
		return &cluster.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.NodeSpec{Taints: taints}}}
	}
	nodes := []*cluster.Node{node(map[string]string{"zone": "a"}), node(map[string]string{"gpu": "yes"}, corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule})}
	without := func(key string) *corev1.NodeSelector {
		return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist}}}}}
	}
	spread := func(skew int32) []corev1.TopologySpreadConstraint {
		return []corev1.TopologySpreadConstraint{{MaxSkew: skew, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule}}
	}
	plain, tolerant := &corev1.Pod{}, &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}}
	for name, test := range map[string]struct {
		candidate schedconfig.Filtering
		pod       *corev1.Pod
		want      bool
	}{
		"an affinity that every node matches":        {schedconfig.Filtering{Affinity: without("absent")}, tolerant, false},
		"a node that the pod does not tolerate":      {schedconfig.Filtering{Affinity: without("gpu"), Stock: true}, plain, false},
		"the same, where taints may be ignored":      {schedconfig.Filtering{Affinity: without("gpu")}, plain, true},
		"a node that the pod tolerates":              {schedconfig.Filtering{Affinity: without("gpu"), Stock: true}, tolerant, true},
		"a skew that ten pods can exceed":            {schedconfig.Filtering{Spread: spread(9), Stock: true}, plain, true},
		"a skew that they cannot":                    {schedconfig.Filtering{Spread: spread(10), Stock: true}, plain, false},
		"the same, with a node that lacks its key":   {schedconfig.Filtering{Spread: spread(10), Stock: true}, tolerant, true},
		"a pod with spread constraints of its own":   {schedconfig.Filtering{Spread: spread(1)}, &corev1.Pod{Spec: corev1.PodSpec{TopologySpreadConstraints: spread(1)}}, false},
		"any setting for which there is no argument": {schedconfig.Filtering{Digest: "other"}, plain, true},
	} {
		if got := Compare(test.candidate, schedconfig.Filtering{}, nodes).Affects(test.pod, 10, nil); got != test.want {
			t.Errorf("%s: affected: %t, want %t", name, got, test.want)
		}
	}
}

func TestASpreadRefusesAPodItsOnlyNodeOnlyIfItLooksAtOthers(t *testing.T) {
	home := &cluster.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"zone": "a"}}}}
	for name, test := range map[string]struct {
		spread corev1.TopologySpreadConstraint
		want   bool
	}{
		"as by default":                 {corev1.TopologySpreadConstraint{TopologyKey: "zone"}, false},
		"the node lacks its key":        {corev1.TopologySpreadConstraint{TopologyKey: "rack"}, true},
		"it needs several domains":      {corev1.TopologySpreadConstraint{TopologyKey: "zone", MinDomains: new(int32(2))}, true},
		"it ignores the pod's affinity": {corev1.TopologySpreadConstraint{TopologyKey: "zone", NodeAffinityPolicy: new(corev1.NodeInclusionPolicyIgnore)}, true},
	} {
		test.spread.MaxSkew = 1
		change := Compare(schedconfig.Filtering{Spread: []corev1.TopologySpreadConstraint{test.spread}, Stock: true}, schedconfig.Filtering{}, []*cluster.Node{home})
		if got := change.Affects(&corev1.Pod{}, 10, home); got != test.want {
			t.Errorf("%s: affected: %t, want %t", name, got, test.want)
		}
	}
}

func TestEachDomainThatASpreadCountsNeedsRoom(t *testing.T) {
	var nodes []*cluster.Node
	for name, labels := range map[string]map[string]string{
		"a1": {"zone": "a", "pool": "x"}, "a2": {"zone": "a", "pool": "x"}, "b1": {"zone": "b", "pool": "x"}, "b2": {"zone": "b", "pool": "x"}, "c1": {"zone": "c"}, "lost": {"pool": "x"},
	} {
		nodes = append(nodes, &cluster.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}})
	}
	anywhere, pooled := &corev1.Pod{}, &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": "x"}}}
	for name, test := range map[string]struct {
		pod      *corev1.Pod
		policy   corev1.NodeInclusionPolicy
		accepted []string
		want     int
	}{
		"a zone takes no pod":                {pod: anywhere, accepted: []string{"a1", "a2", "b1", "b2"}},
		"the pod does not select that zone":  {pod: pooled, accepted: []string{"a1", "a2", "b1", "b2"}, want: 2},
		"the constraint counts it even so":   {pod: pooled, policy: corev1.NodeInclusionPolicyIgnore, accepted: []string{"a1", "a2", "b1", "b2"}},
		"a node without a zone is of no use": {pod: pooled, accepted: []string{"a1", "a2", "b1", "lost"}, want: 1},
	} {
		if got := FewestInADomain(corev1.TopologySpreadConstraint{TopologyKey: "zone", NodeAffinityPolicy: &test.policy}, test.pod, nodes, test.accepted); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
