package integration_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// smallNodePods is how many pods a node takes in TestGoodEditsAreAccepted.
const smallNodePods = 6

func TestGoodEditsAreAccepted(t *testing.T) {
	t.Parallel()
	nodes := slices.Concat(sandbox.ControlPlane(2), sandbox.Workers(1))
	for i := range nodes {
		nodes[i].Allocatable = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(smallNodePods, resource.DecimalSI)}
	}
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: nodes[:2]})
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "")
	c.serving(primary)

	// No scheduler could place these pods before the second step makes room.
	stop := c.stream(defaultScheduler)
	c.step("with only tainted nodes", func(_ *testing.T, c *cluster) {
		c.edit(primary, "preset: HighNodeUtilization")
		c.wantRolloutWarning(c.wantConfirmedAtFirstTry(), "untolerated taint")
	})
	c.step("on a full cluster", func(_ *testing.T, c *cluster) {
		for _, node := range nodes {
			for range smallNodePods - len(c.podNamesWhere(sandbox.SchedulerNamespace, "spec.nodeName="+node.Name)) {
				c.placeTenant(node.Name, "1m")
			}
		}
		// Had the worker come first, the stream's pods would have taken its room, and its kubelet refused the tenants.
		c.AddNodes(nodes[2])
		// This is about the canary. A rehearsal that finds no room would hold the edit.
		c.edit(primary, "{preset: NoScoring, rehearsalPolicy: Warn}")
		c.wantRolloutWarning(c.wantConfirmedAtFirstTry(), "Too many pods")
		c.edit(primary, "rehearsalPolicy: null")
		c.deleteTenants()
		c.AddNodes(sandbox.Node{Name: "roomy", Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("2000")}})
	})
	stop()
	c.step("for a new profile whose pool is empty", func(t *testing.T, c *cluster) {
		c.stream(defaultScheduler)
		c.edit(primary, `
kubeSchedulerConfig:
  profiles:
  - schedulerName: default-scheduler
  - schedulerName: gpu
    pluginConfig:
    - name: NodeAffinity
      args:
        addedAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: example.com/pool, operator: In, values: [gpu]}]}]`)
		c.wantRolloutWarning(c.wantConfirmedAtFirstTry(), "profile gpu could not place")
		c.AddNodes(sandbox.Node{Name: "gpu-1", Labels: map[string]string{"example.com/pool": "gpu"}})
		if node := c.wantBoundBy(primary, "gpu").Node; node != "gpu-1" {
			t.Errorf("the profile's pod is on %s, want it in the pool", node)
		}
	})
	c.step("oversized resources evict nobody", testOversizedResources)
}

func testOversizedResources(t *testing.T, c *cluster) {
	c.stream(defaultScheduler)
	c.placeTenant("control-plane-1", "3")
	c.placeTenant("control-plane-2", "3")
	tenants, pods := c.podNamesWhere(tenantNamespace, ""), c.restartCounts(primary)
	scheduler := c.servingPods(primary)[0]

	c.edit(primary, "resources: {requests: {cpu: 2}}")
	c.awaitVerifyingWith("Insufficient cpu")
	// The scheduler reports a pod only after its try at preemption.
	c.awaitVerifyingWith("preemptionPolicy=Never")
	c.wantPrimaryUndisturbed(pods)
	c.edit(primary, "resources: null")
	c.serving(primary)
	if diff := cmp.Diff(tenants, c.podNamesWhere(tenantNamespace, "")); diff != "" {
		t.Fatalf("the other pods (-before +after):\n%s", diff)
	}

	// The same request at a serving pod's priority shows that there was somebody to evict.
	critical := sandbox.Pod("critical", "2", "1Mi")
	critical.Spec.PriorityClassName = scheduler.Spec.PriorityClassName
	critical.Spec.NodeSelector, critical.Spec.Tolerations = scheduler.Spec.NodeSelector, scheduler.Spec.Tolerations
	critical.Spec.Affinity = &corev1.Affinity{}
	if scheduler.Spec.Affinity != nil {
		critical.Spec.Affinity.NodeAffinity = scheduler.Spec.Affinity.NodeAffinity
	}
	c.awaitNodeOf(critical)
	if left := c.podNamesWhere(tenantNamespace, ""); len(left) == len(tenants) {
		t.Errorf("a critical pod evicted none of %v", tenants)
	}
}

func (c *cluster) wantRolloutWarning(config *config, words string) {
	c.t.Helper()
	if warnings := strings.Join(config.Status.Warnings, "\n"); !strings.Contains(warnings, words) {
		c.t.Errorf("the warnings are %q, want %q in them", warnings, words)
	}
}

// tenantNamespace holds ordinary pods that take up room, apart from those of the stream.
const tenantNamespace = metav1.NamespacePublic

func (c *cluster) placeTenant(node, cpu string) {
	c.t.Helper()
	pod := sandbox.Pod("", cpu, "1Mi")
	pod.GenerateName, pod.Namespace, pod.Spec.NodeName = "tenant-", tenantNamespace, node
	c.addPod(pod)
}

func (c *cluster) deleteTenants() {
	c.t.Helper()
	c.must(c.Kube.CoreV1().Pods(tenantNamespace).DeleteCollection(c.t.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
}
