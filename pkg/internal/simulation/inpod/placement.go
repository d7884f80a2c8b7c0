package inpod

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// place prefers the nodes of a revision's scheduler, from which its extenders are known to be reachable, and accepts
// any other that can run its image.
func place(pod *corev1.PodSpec, revision *revisions.Revision) {
	unconfined := *revision
	unconfined.Template = *revision.Template.DeepCopy()
	scheduler := &unconfined.Template.Spec

	pod.NodeSelector = map[string]string{}
	var selected []corev1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(scheduler.NodeSelector)) {
		if value := scheduler.NodeSelector[key]; key == corev1.LabelOSStable || key == corev1.LabelArchStable {
			pod.NodeSelector[key] = value
		} else {
			selected = append(selected, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
	}
	terms := []corev1.NodeSelectorTerm{{}}
	if affinity := scheduler.Affinity; affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	var preferred []corev1.PreferredSchedulingTerm
	for _, term := range terms {
		if term.MatchExpressions = slices.Concat(term.MatchExpressions, selected); len(term.MatchExpressions) > 0 {
			preferred = append(preferred, corev1.PreferredSchedulingTerm{Weight: 100, Preference: term})
		}
	}
	if len(preferred) > 0 {
		pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}}
	}

	// A scheduler that is confined to its nodes tolerates more than a pod that may run anywhere should.
	scheduler.NodeSelector, scheduler.Affinity = nil, nil
	pod.Tolerations = unconfined.Tolerations()
}
