package revisions

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

func TestHowLongAPodOutlastsATaint(t *testing.T) {
	const evicted, forever = 0, -1
	for name, test := range map[string]struct {
		config, spec, taint string
		noControlPlane      bool
		want                int64
	}{
		"the primary outlasts any on the control plane": {config: "cluster", taint: "maintenance", want: forever},
		"the primary outlasts any on selected nodes":    {config: "cluster", spec: "nodeSelector: {pool: infra}", noControlPlane: true, taint: "maintenance", want: forever},
		"a primary that may run anywhere does not":      {config: "cluster", noControlPlane: true, taint: "maintenance", want: evicted},
		"a secondary does not":                          {config: "batch", taint: "maintenance", want: evicted},
		"the primary leaves a lost node":                {config: "cluster", taint: corev1.TaintNodeUnreachable, want: 30},
		"a secondary leaves a lost node":                {config: "batch", taint: corev1.TaintNodeNotReady, want: 30},
		"the spec's own toleration counts first": {
			config: "cluster", spec: "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 600}]", taint: corev1.TaintNodeUnreachable, want: 600,
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, env := configWith(t, test.spec), clusterAt("1.34.3")
			config.Name, env.HasControlPlane = test.config, !test.noControlPlane
			tolerations, got := mustCompile(t, config, env).Tolerations(), int64(evicted)
			if first := slices.IndexFunc(tolerations, func(toleration corev1.Toleration) bool {
				return toleration.ToleratesTaint(klog.Logger{}, &corev1.Taint{Key: test.taint, Effect: corev1.TaintEffectNoExecute}, false)
			}); first >= 0 {
				got = ptr.Deref(tolerations[first].TolerationSeconds, forever)
			}
			if got != test.want {
				t.Errorf("got %d s, want %d", got, test.want)
			}
		})
	}
}
