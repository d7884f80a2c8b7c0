package inpod

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// docs/rollouts.md has these figures.
func TestThePodRequestsAllTheMemoryThatItMayUse(t *testing.T) {
	for size, want := range map[Size][]string{
		{Pods: 100, Nodes: 5}:               {"259Mi", "265Mi", "265Mi"},
		{Pods: 100, Nodes: 5, Doublings: 1}: {"518Mi", "531Mi", "531Mi"},
		{Pods: 5000, Nodes: 200}:            {"418Mi", "737Mi", "737Mi"},
		{Pods: 150_000, Nodes: 5000}:        {"1818Mi", "4787Mi", "4787Mi"},
	} {
		job := newJob(t)
		job.Size = size
		var requests, limits []string
		for _, container := range job.Pod().Spec.Containers {
			requests, limits = append(requests, container.Resources.Requests.Memory().String()), append(limits, container.Resources.Limits.Memory().String())
		}
		equal(t, fmt.Sprint("requests for ", size), want, requests)
		equal(t, fmt.Sprint("limits for ", size), want, limits)
	}
}

func TestThePodPrefersItsSchedulersNodesAndTakesOthersThatCanRunIt(t *testing.T) {
	nodes := map[string]*corev1.Node{}
	for name, labels := range map[string]map[string]string{
		"control": {podinfo.ControlPlaneKeys[0]: ""}, "infra": {"pool": "infra"}, "worker": {}, "reserved": {},
		"arm": {corev1.LabelArchStable: "arm64"}, "windows": {corev1.LabelOSStable: "windows"},
	} {
		nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}}}
		for key, value := range labels {
			nodes[name].Labels[key] = value
		}
	}
	nodes["reserved"].Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoExecute}}

	onControlPlane := compile(t, "{}")
	onControlPlane.Template.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: podinfo.ControlPlaneKeys[0], Operator: corev1.NodeSelectorOpExists}}}},
	}}
	for name, test := range map[string]struct {
		revision  *revisions.Revision
		preferred map[string]bool
	}{
		"on the control plane": {onControlPlane, map[string]bool{"control": true, "infra": false, "worker": false, "arm": false}},
		"with a selector": {
			compile(t, "nodeSelector: {pool: infra, kubernetes.io/arch: amd64}"), map[string]bool{"control": false, "infra": true, "worker": false},
		},
	} {
		var pod corev1.PodSpec
		place(&pod, test.revision)
		terms, err := nodeaffinity.NewPreferredSchedulingTerms(pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		check(t, err)
		admits, got := podinfo.Admits(&pod, func(*corev1.Taint) bool { return false }), map[string]bool{}
		for name, node := range nodes {
			if admits(node) {
				got[name] = terms.Score(node) > 0
			}
		}
		equal(t, name, test.preferred, got)
	}
}
