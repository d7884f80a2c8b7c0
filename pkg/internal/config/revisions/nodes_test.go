package revisions

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

func TestDefaultReplicas(t *testing.T) {
	node := func(label string, taints ...string) *corev1.Node {
		n := &corev1.Node{}
		n.Labels = map[string]string{corev1.LabelOSStable: "linux", label: ""}
		for _, key := range taints {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
		return n
	}
	type nodes = []*corev1.Node
	kubeadm, openShift := podinfo.ControlPlaneKeys[0], podinfo.ControlPlaneKeys[1]
	worker, windows := node("worker"), node("worker")
	windows.Labels[corev1.LabelOSStable] = "windows"

	for name, test := range map[string]struct {
		spec  string
		nodes nodes
		want  int32
	}{
		"no node yet":                          {want: 2},
		"one worker":                           {nodes: nodes{worker}, want: 1},
		"three workers":                        {nodes: nodes{worker, worker, worker}, want: 2},
		"Windows does not count":               {nodes: nodes{windows, worker}, want: 1},
		"workers do not count beside a master": {nodes: nodes{worker, node(kubeadm, kubeadm), worker}, want: 1},
		"either control-plane mark counts":     {nodes: nodes{node(kubeadm, kubeadm), node(openShift, openShift)}, want: 2},
		"a rebooting node still counts":        {nodes: nodes{worker, node("worker", corev1.TaintNodeUnreachable)}, want: 2},
		"a cordoned node still counts":         {nodes: nodes{worker, node("worker", corev1.TaintNodeUnschedulable)}, want: 2},
		"a reserved node does not count":       {nodes: nodes{worker, node("worker", "gpu")}, want: 1},
		"a tolerated node counts":              {spec: "tolerations: [{key: gpu}]", nodes: nodes{worker, node("worker", "gpu")}, want: 2},
		"a selector replaces the default":      {spec: "nodeSelector: {infra: ''}", nodes: nodes{node(kubeadm), node(kubeadm), node("infra")}, want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			env := Environment{HasControlPlane: slices.ContainsFunc(test.nodes, podinfo.IsControlPlane)}
			if got := mustCompile(t, configWith(t, test.spec), env).DefaultReplicas(test.nodes); got != test.want {
				t.Errorf("got %d replicas, want %d", got, test.want)
			}
		})
	}
}
