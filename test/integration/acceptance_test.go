package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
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
		c.AddNodes(nodes[2])
		for _, node := range nodes {
			for range smallNodePods - len(c.podNamesWhere(sandbox.SchedulerNamespace, "spec.nodeName="+node.Name)) {
				c.placeTenant(node.Name, "1m")
			}
		}
		c.edit(primary, "preset: NoScoring")
		c.wantRolloutWarning(c.wantConfirmedAtFirstTry(), "Too many pods")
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

func TestAnEditBehindABacklog(t *testing.T) {
	// Not parallel: bindings come at a fixed rate, and swamp an API server that has to share two cores.
	const backlog, silenceLimit = 5000, 30 * time.Second
	c := newCluster(t)
	c.create(primary, "replicas: 1")
	c.serving(primary)

	// No kubelet stands behind this node, which saves a write for each pod.
	room := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("6000")}
	_, err := c.Kube.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "vast", Labels: map[string]string{"example.com/pool": "batch"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "batch", Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}, metav1.CreateOptions{})
	c.must(err)
	// The pods wait for a profile that the edit adds, so the new leader starts with all of them in its queue.
	c.inBulk(backlog, func(ctx context.Context, i int) error {
		pod := sandbox.Pod(fmt.Sprint("backlog-", i), "0", "0")
		pod.Spec.SchedulerName, pod.Spec.AutomountServiceAccountToken = "batch", new(bool)
		pod.Spec.NodeSelector = map[string]string{"example.com/pool": "batch"}
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "batch", Operator: corev1.TolerationOpExists}}
		_, err := c.Kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})

	mark := c.Mark()
	c.stream(defaultScheduler)
	// At 100 bindings a second the backlog lasts 50 s, however fast the machine. The long lease keeps
	// a slow machine from costing the leader its place.
	c.edit(primary, `
kubeSchedulerConfig:
  clientConnection: {qps: 100, burst: 100}
  leaderElection: {leaseDuration: 137s, renewDeadline: 107s}
  profiles: [{schedulerName: default-scheduler}, {schedulerName: batch}]`)
	// A busy machine binds more slowly, and the usual three minutes may not do.
	patient, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	_, err = c.Cluster.AwaitConfig(patient, primary, "Progressing=False")
	c.must(err)
	if warnings := c.wantConfirmedAtFirstTry().Status.Warnings; len(warnings) > 0 {
		t.Errorf("the edit drew the warnings %q", warnings)
	}

	offered := map[string]time.Time{}
	for _, request := range c.Requests(sandbox.OperatorUser, mark) {
		if _, again := offered[request.Name]; !again && request.Resource == "pods" && strings.HasPrefix(request.Name, "probe-") {
			offered[request.Name] = request.Time
		}
	}
	var longest time.Duration
	c.Eventually("the backlog to be bound", func(context.Context) error {
		left := backlog
		for _, binding := range c.Bindings(mark) {
			if at, probe := offered[binding.Pod]; probe {
				longest = max(longest, binding.Time.Sub(at))
			} else if strings.HasPrefix(binding.Pod, "backlog-") {
				left--
			}
		}
		if left > 0 {
			return fmt.Errorf("%d pods are left", left)
		}
		return nil
	})
	t.Logf("a probe waited for %s", longest)
	if longest <= silenceLimit {
		t.Errorf("no probe waited for more than %s, so the backlog proves nothing", silenceLimit)
	}
}

// wantConfirmedAtFirstTry waits for the primary's latest edit, and checks that it serves without having failed once.
func (c *cluster) wantConfirmedAtFirstTry() *config {
	c.t.Helper()
	settled := c.settled(primary)
	status := settled.Status
	if status.CurrentRevision != status.RequestedRevision || status.History[0].Outcome != v1alpha1.OutcomeConfirmed {
		c.t.Fatalf("revision %s serves, want %s confirmed; the history is %+v", status.CurrentRevision, status.RequestedRevision, status.History)
	}
	return settled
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

// podNamesWhere returns the pods that match a field selector and are not being deleted.
func (c *cluster) podNamesWhere(namespace, fields string) (names []string) {
	c.t.Helper()
	pods, err := c.Kube.CoreV1().Pods(namespace).List(c.t.Context(), metav1.ListOptions{FieldSelector: fields})
	c.must(err)
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	return names
}
