package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// maxNamedRules keeps the annotation far below the API server's limit for all of a pod's annotations.
const maxNamedRules = 50

// Outcome is what the rules make of a pod.
type Outcome struct {
	// Patch is empty if the pod is as the rules want it.
	Patch []Operation
	// Warnings say what was skipped, and why.
	Warnings []string
}

// Admit applies the rules to a pod that is being created in a namespace that has opted in. It does not change
// the pod. served says whether a scheduler would pick up a pod that names a profile. An error refuses the pod.
func (x *Index) Admit(namespace string, pod *corev1.Pod, served func(profile string) bool) (Outcome, error) {
	if exempt(pod) {
		return Outcome{}, nil
	}
	var outcome Outcome
	matching := x.matching(namespace, pod.Labels)
	room := func() []*rule { return make([]*rule, 0, len(matching)) }
	applied, selecting, attracting, tolerating, sending := room(), room(), room(), room(), room()
	for _, r := range matching {
		if r.problem != nil {
			outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("rule %s is invalid and was skipped: %v", r.id, r.problem))
			continue
		}
		profile := r.schedulerName
		sends := profile != "" && served(profile)
		if profile != "" && !sends {
			outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("the schedulerName of rule %s was skipped: no available scheduler provides profile %s", r.id, profile))
		}
		selects, attracts, tolerates := len(r.nodeSelector) > 0, r.affinity != nil, len(r.tolerations) > 0
		selecting, attracting = follow(selecting, r, selects), follow(attracting, r, attracts)
		tolerating, sending = follow(tolerating, r, tolerates), follow(sending, r, sends)
		if selects || attracts || tolerates || sends {
			applied = append(applied, r)
		}
	}

	var p patch
	if err := p.giveAffinity(pod.Spec.Affinity, attracting); err != nil {
		return Outcome{}, err
	}
	p.giveNodeSelector(pod.Spec.NodeSelector, selecting)
	p.giveTolerations(pod.Spec.Tolerations, tolerating)
	p.giveSchedulerName(pod.Spec.SchedulerName, sending)
	if len(applied) > 0 {
		p.annotate(pod.Annotations, v1alpha1.AppliedRulesAnnotation, ruleNames(applied))
	}
	outcome.Patch = p
	return outcome, nil
}

// Sent says whether a rule that was applied to a stored pod names the pod's profile, and that is not the default one.
func (x *Index) Sent(pod *corev1.Pod) bool {
	applied := pod.Annotations[v1alpha1.AppliedRulesAnnotation]
	return applied != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName && slices.ContainsFunc(x.matching(pod.Namespace, pod.Labels), func(r *rule) bool {
		return r.problem == nil && r.schedulerName == pod.Spec.SchedulerName && strings.Contains(","+applied+",", ","+r.id+",")
	})
}

// follow keeps the rules that have a say in one field. A rule that overwrites ends the say of those before it,
// so only the first of the result can be one that overwrites.
func follow(deciding []*rule, next *rule, setsField bool) []*rule {
	switch {
	case !setsField:
		return deciding
	case next.merges:
		return append(deciding, next)
	default:
		return append(deciding[:0], next)
	}
}

func (p *patch) giveNodeSelector(own map[string]string, rules []*rule) {
	if len(rules) == 0 {
		return
	}
	selector := make(map[string]string, len(rules))
	if rules[0].merges {
		maps.Copy(selector, own)
	}
	for _, r := range rules {
		for _, pair := range r.nodeSelector {
			selector[pair.key] = pair.value
		}
	}
	if !maps.Equal(own, selector) {
		p.add("/spec/nodeSelector", selector)
	}
}

func (p *patch) giveAffinity(own *corev1.Affinity, rules []*rule) error {
	if len(rules) == 0 {
		return nil
	}
	base, write := own, p.extendAffinity
	if !rules[0].merges {
		base, write = nil, func(path string, old, updated *corev1.Affinity) { replace(p, path, old, updated) }
	}
	affinity, err := mergeAffinity(base, rules)
	if err != nil {
		return err
	}
	write("/spec/affinity", own, affinity)
	return nil
}

func (p *patch) giveTolerations(own []corev1.Toleration, rules []*rule) {
	const path = "/spec/tolerations"
	of := func(r *rule) []keyed[corev1.Toleration] { return r.tolerations }
	switch {
	case len(rules) == 0:
	case rules[0].merges:
		extend(p, path, own, union(byTaint(own), rules, of))
	default:
		replace(p, path, own, union(nil, rules, of))
	}
}

// giveSchedulerName takes the default scheduler for no choice, since the API server or GKE has already filled it in.
func (p *patch) giveSchedulerName(own string, rules []*rule) {
	if len(rules) == 0 || rules[0].merges && own != "" && !podinfo.IsDefaultScheduler(own) {
		return
	}
	replace(p, "/spec/schedulerName", own, rules[len(rules)-1].schedulerName)
}

// ruleNames leaves out the earliest of too many rules, since the last ones win.
func ruleNames(rules []*rule) string {
	var ids []string
	if earlier := len(rules) - maxNamedRules; earlier > 0 {
		ids, rules = append(ids, fmt.Sprintf("(%d more)", earlier)), rules[earlier:]
	}
	for _, r := range rules {
		ids = append(ids, r.id)
	}
	return strings.Join(ids, ",")
}

// ExemptNamespaces lists where rules never apply. Their webhook fails closed, so no scheduler may depend on it.
func ExemptNamespaces() []string {
	return []string{metav1.NamespaceSystem, names.Namespace, names.OperatorNamespace}
}

// exempt is true of pods that ask to be left alone, or whose node is already decided.
func exempt(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || pod.Spec.NodeName != "" || pod.Labels[v1alpha1.ProtectedPodLabel] == "true" ||
		slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
}
