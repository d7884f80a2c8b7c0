package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	maxChanges = 3
	// maxTrials bounds the changed copies that are offered, and plansPerGroup those that aim at one group of nodes.
	maxTrials     = 100
	plansPerGroup = 3
)

// plan is the remedies that together may make a pod fit.
type plan []*remedy

func (p plan) apply(pod *corev1.Pod) {
	for _, r := range p {
		r.apply(pod)
	}
}

func (p plan) steps() (steps []string) {
	for _, r := range p {
		steps = append(steps, r.words)
	}
	return steps
}

func (p plan) cost() (sum float64) {
	for _, r := range p {
		sum += r.cost
	}
	return sum
}

func (p plan) concedes() bool {
	return slices.ContainsFunc(p, func(r *remedy) bool { return !r.keepsIntent })
}

// includes ignores amounts.
func (p plan) includes(other plan) bool {
	return !slices.ContainsFunc(other, func(theirs *remedy) bool {
		return !slices.ContainsFunc(p, func(ours *remedy) bool { return ours.subject == theirs.subject })
	})
}

// smallestFirst also drops repeats.
func smallestFirst(plans []plan) []plan {
	slices.SortFunc(plans, func(a, b plan) int {
		if order := cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a.cost(), b.cost())); order != 0 {
			return order
		}
		return slices.Compare(a.steps(), b.steps())
	})
	return slices.CompactFunc(plans, func(a, b plan) bool { return slices.Equal(a.steps(), b.steps()) })
}

// plans leaves out the nodes with a hindrance that has no remedy.
func (g nodeGroup) plans() (plans []plan) {
	for _, n := range g {
		var p plan
		for _, h := range n.hindrances {
			p = append(p, h.remedy)
		}
		if !slices.Contains(p, nil) {
			plans = append(plans, p)
		}
	}
	plans = smallestFirst(plans)
	return plans[:min(len(plans), plansPerGroup)]
}

func (q *inquiry) plans(groups []nodeGroup) (plans []plan) {
	podRules := podRuleRemedies(q.spec)
	for _, group := range groups {
		for _, p := range group.plans() {
			plans = append(plans, p, slices.Concat(p, podRules))
			for _, rule := range podRules {
				plans = append(plans, slices.Concat(p, plan{rule}))
			}
		}
	}
	return slices.DeleteFunc(smallestFirst(plans), func(p plan) bool { return len(p) == 0 })
}

// proveChanges returns the plans with the fewest steps with which the scheduler places a copy.
func (q *inquiry) proveChanges(ctx context.Context, groups []nodeGroup) (changes []report.Change, err error) {
	var proved []plan
	plans := q.plans(groups)
	for _, p := range plans[:min(len(plans), maxTrials)] {
		if len(proved) == maxChanges || len(proved) > 0 && len(p) > len(proved[0]) {
			break
		}
		if slices.ContainsFunc(proved, p.includes) {
			continue
		}
		a, err := q.offer(ctx, nil, p.apply)
		if err != nil {
			return nil, err
		}
		if a.Node == "" {
			continue
		}
		patch, err := patchFor(q.spec, p)
		if err != nil {
			return nil, err
		}
		proved, changes = append(proved, p), append(changes, report.Change{Steps: p.steps(), Patch: patch, Node: a.Node, Concedes: p.concedes()})
	}
	return changes, nil
}

func patchFor(spec *corev1.Pod, p plan) (json.RawMessage, error) {
	before := &corev1.Pod{Spec: *spec.Spec.DeepCopy()}
	// A patch replaces the whole list, and the API server adds these two to each new pod.
	before.Spec.Tolerations = slices.DeleteFunc(before.Spec.Tolerations, func(t corev1.Toleration) bool {
		const defaultSeconds = 300
		return (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable) && t.TolerationSeconds != nil && *t.TolerationSeconds == defaultSeconds
	})
	after := before.DeepCopy()
	p.apply(after)
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	patch, err := strategicpatch.CreateTwoWayMergePatch(from, to, corev1.Pod{})
	var fields map[string]map[string]json.RawMessage
	if err := cmp.Or(fromErr, toErr, err, json.Unmarshal(patch, &fields)); err != nil {
		return nil, err
	}
	// The order of lists does not change, and the directives that say so cannot be pasted into a manifest.
	maps.DeleteFunc(fields["spec"], func(key string, _ json.RawMessage) bool { return strings.HasPrefix(key, "$setElementOrder/") })
	return json.Marshal(fields)
}
