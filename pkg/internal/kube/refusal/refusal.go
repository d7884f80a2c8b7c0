// Package refusal reads the message with which kube-scheduler refuses a pod. It is pure.
package refusal

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const preemptionStart = " preemption: "

var (
	fitErrorStart = regexp.MustCompile(`^0/(\d+) nodes are available: `)
	reasonStart   = regexp.MustCompile(`(?:^|, )(\d+) `)
)

// Reasons returns the distinct reasons of "0/N nodes are available: COUNT REASON, COUNT REASON. preemption: ...".
// That shape is no stable API, so any other message is its own single reason.
func Reasons(message string) []string {
	start := fitErrorStart.FindStringSubmatch(message)
	if start == nil {
		return []string{message}
	}
	nodes, err := strconv.Atoi(start[1])
	list, ended := reasonList(message[len(start[0]):])
	if err != nil || !ended {
		return []string{message}
	}
	reasons := splitReasons(list, nodes)
	if slices.Contains(reasons, "") {
		return []string{message}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}

// reasonList drops what the PostFilter plugins add after the list's full stop. Preemption need not be the first of
// them, and repeats the whole shape. A reason may have full stops of its own, so the last one counts.
func reasonList(text string) (list string, ended bool) {
	text, _, _ = strings.Cut(text, preemptionStart)
	end := strings.LastIndex(text+" ", ". ")
	return text[:max(end, 0)], end >= 0
}

// splitReasons splits only before what can be a number of nodes, since a reason may have commas of its own.
func splitReasons(list string, nodes int) []string {
	var reasons []string
	from := 0
	for _, match := range reasonStart.FindAllStringSubmatchIndex(list, -1) {
		count, err := strconv.Atoi(list[match[2]:match[3]])
		// A PreFilter plugin's verdict holds for all nodes: it has no count, and stands alone.
		if err != nil || count < 1 || count > nodes || (from == 0 && match[0] > 0) {
			continue
		}
		if from > 0 {
			reasons = append(reasons, list[from:match[0]])
		}
		from = match[1]
	}
	return append(reasons, list[from:])
}

// unwantedNode matches the reasons of the filters that run first, and that say which nodes a pod is meant for at all.
var unwantedNode = regexp.MustCompile(`^node\(s\) (had (untolerated )?taint|were unschedulable|didn't satisfy plugin\(s\) |didn't match (Pod's node affinity|the requested node name))`)

// Causes returns the reasons of the nodes that a pod selects and tolerates. If there is no such node, it returns all reasons.
func Causes(message string) []string {
	reasons := Reasons(message)
	if causes := slices.DeleteFunc(slices.Clone(reasons), unwantedNode.MatchString); len(causes) > 0 {
		return causes
	}
	return reasons
}

// BySpreading says whether a topology spread constraint has refused some node.
func BySpreading(message string) bool { return strings.Contains(message, "topology spread") }

// ByAffinity says whether some node was refused for lack of the pods that the pod wants beside it.
func ByAffinity(message string) bool { return strings.Contains(message, "pod affinity") }

// WithoutPreemption drops what upstream's PostFilter plugins add to a refusal.
func WithoutPreemption(message string) string {
	message, _, _ = strings.Cut(message, preemptionStart)
	for _, remark := range []string{" no new claims to deallocate", " still not schedulable"} {
		message = strings.TrimSuffix(strings.TrimSuffix(message, remark+","), remark)
	}
	return message
}

// OfOneNode takes the refusal of a pod that was pinned to a node, and returns the reasons that are about that node.
func OfOneNode(message string) string {
	reasons := Reasons(message)
	if len(reasons) > 1 {
		reasons = slices.DeleteFunc(reasons, func(reason string) bool { return strings.HasPrefix(reason, "node(s) didn't satisfy plugin(s) ") })
	}
	return strings.Join(reasons, ", ")
}
