// Package judge turns what happened in a simulation into findings and figures, and says what need not be simulated. It is pure.
package judge

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

const (
	// SlowAnswer is too long for one pod, if it is also over slowFactor times as long as the baseline takes.
	SlowAnswer = 500 * time.Millisecond
	slowFactor = 10
)

// These read kube-scheduler's errors, which have no codes.
var (
	unreachable = regexp.MustCompile(`(?i)\bPost "http`)
	pluginError = regexp.MustCompile(`(?i)running .*plugin`)
)

// TooSlow compares the quickest answers of a candidate and the baseline about one pod.
func TooSlow(candidate, baseline time.Duration) bool {
	return candidate > SlowAnswer && candidate > slowFactor*baseline
}

// Doubt says why a candidate's refusal cannot be judged, whatever the baseline does. It is empty if it can.
func Doubt(refusal session.Refusal, hasExtenders bool) string {
	switch {
	case refusal.Cause == session.NotCovered:
		return refusal.Message
	case refusal.Cause == session.Failed && hasExtenders && !unreachable.MatchString(refusal.Message) && !pluginError.MatchString(refusal.Message):
		return "an extender answered with an error, perhaps because it does not know the rehearsal's pod: " + refusal.Message
	default:
		return ""
	}
}

// Harm compares what two runs of one scenario have left without a node. It returns the candidate's refusals that the
// baseline does not share, and why any of the others cannot be judged.
func Harm(candidate, baseline []session.Refusal) (harmed []session.Refusal, doubt string) {
	bySlot := map[string][]session.Refusal{}
	for _, refusal := range baseline {
		bySlot[refusal.Slot] = append(bySlot[refusal.Slot], refusal)
	}
	for _, refusal := range candidate {
		shared := bySlot[refusal.Slot]
		if len(shared) == 0 {
			harmed = append(harmed, refusal)
			continue
		}
		switch bySlot[refusal.Slot] = shared[1:]; {
		case refusal.Cause == session.Unserved && shared[0].Cause != session.Unserved && refusal.Pod.Displaced && refusal.Pod.Origin != "":
			harmed = append(harmed, refusal) // It runs today, and no room would ever help it.
		case refusal.Cause == session.Unserved:
		case shared[0].Cause == session.Unserved && refusal.Pod.Displaced && refusal.Pod.Origin != "":
			doubt = "it was refused, but the baseline has no profile " + shared[0].Pod.Profile + " to compare with: " + refusal.Message
		case shared[0].Cause == session.Failed || shared[0].Cause == session.NotCovered:
			doubt = "it was refused, and the baseline fails on it: " + shared[0].Message
		}
	}
	return harmed, doubt
}

// Without returns the nodes that are not among the others, in name order.
func Without(nodes, others []string) []string {
	known := sets.New(others...)
	return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(nodes), known.Has)))
}

// WrongSystem returns the operating system of a node whose kubelet would reject a pod for it, or nothing.
func WrongSystem(pod *corev1.Pod, node *corev1.Node) string {
	system := node.Labels[corev1.LabelOSStable]
	if labelled, has := pod.Labels[corev1.LabelOSStable]; system != "" && (has && labelled != system || pod.Spec.OS != nil && string(pod.Spec.OS.Name) != system) {
		return system
	}
	return ""
}

// Circumstances are what a verdict depends on besides the candidate's own result.
type Circumstances struct {
	// LacksNodes and LacksPods are true of a snapshot that is visibly incomplete.
	LacksNodes, LacksPods bool
	// Doubts is true if some pods that the edit could affect were not covered.
	Doubts bool
	// WhatIf is true if the cluster was changed. Displaced pods then have no node, and Unsettled means that this is not known.
	WhatIf, Unsettled bool
	Displaced         int
	// NeedsPods is false for the operator, whose question is whether anything in the cluster comes to harm.
	NeedsPods bool
}

// Verdict also returns the reason for one that is Inconclusive.
func Verdict(c report.Candidate, in Circumstances) (report.Verdict, string) {
	// Which nodes a pod may take is then the same, whatever the cluster holds besides.
	sampleSuffices := c.OnlyScoring && !in.WhatIf
	switch covered := c.Coverage; {
	case in.LacksNodes && !sampleSuffices:
		return report.Inconclusive, "the snapshot is incomplete"
	case len(c.Findings) > 0:
		return report.Harmful, ""
	case c.Error != "":
		return report.Inconclusive, "its rehearsal broke off"
	case in.LacksPods && !sampleSuffices:
		return report.Inconclusive, "the snapshot is incomplete"
	case covered.OutOfTime:
		return report.Inconclusive, "time ran out before every pod was rehearsed"
	case in.Displaced > 0:
		return report.DoesNotFit, ""
	case in.Unsettled:
		return report.Inconclusive, "it is not known whether every pod of the what-if finds a node"
	case covered.Pods == 0 && in.NeedsPods:
		return report.Inconclusive, "no pod would use one of its profiles, so nothing was rehearsed"
	case in.Doubts:
		return report.Inconclusive, "it did no harm to the pods that were rehearsed, but some were not covered"
	default:
		return report.Safe, ""
	}
}
