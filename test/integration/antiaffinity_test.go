package integration_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestAPodThatRepelsProbesHidesNoBadEdit(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: slices.Concat(sandbox.ControlPlane(1), sandbox.Workers(2))})
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "")
	c.serving(primary)

	// No scheduler would place it while ours runs. On a worker, it is out of reach of preemption by our pods.
	repeller := sandbox.Pod("repeller", "1m", "1Mi")
	repeller.Spec.NodeName = "worker-1"
	repeller.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelOSStable, Namespaces: []string{sandbox.SchedulerNamespace}, LabelSelector: &metav1.LabelSelector{},
		}},
	}}
	c.addPod(repeller)
	// A scheduler that has seen a later pod has seen this one.
	c.offer(defaultScheduler)
	// The canary must find the faults alone. While it waits for a node, a rehearsal of that pod could reject them first.
	c.Kubectl("annotate", "namespace", metav1.NamespaceDefault, "kubescheduler.operator.openshift.io/rehearsal=Skip")

	c.scenario("an addedAffinity that matches no node is rejected", func(_ *testing.T, c *cluster) {
		c.rollOut("{}")
		c.wantCanaryRejects(stopCaseSpec(c, "added-affinity-matches-no-node"))
	})
	c.scenario("an extender that filters out every node is rejected", func(t *testing.T, c *cluster) {
		extender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{NodeNames: &[]string{}}) // A canary may be stopped mid-call.
		}))
		t.Cleanup(extender.Close)
		c.rollOut("{}")
		c.wantCanaryRejects(fmt.Sprintf("kubeSchedulerConfig: {extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true}]}", extender.URL))
	})
	c.scenario("a good edit is confirmed with a warning", func(t *testing.T, c *cluster) {
		c.must(c.replaceSpec(primary, "preset: HighNodeUtilization"))
		c.wantRolloutWarning(c.awaitConfirmed(), "anti-affinity")
		c.wantBoundBy(primary, defaultScheduler)
		if !slices.Contains(c.podNamesWhere(repeller.Namespace, ""), repeller.Name) {
			t.Error("the pod that repels the probes was evicted")
		}
	})
}
