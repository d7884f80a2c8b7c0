package integration_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	poolsKey  = assignmentsv1alpha1.GroupKeyPrefix + "pools"
	packedKey = assignmentsv1alpha1.PackLeftKeyPrefix + "packed"
)

func TestNodeGroups(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: append(sandbox.ControlPlane(1), sandbox.Workers(7)...), Heartbeat: time.Second})
	c.allowScraping()
	c.StartStockScheduler()

	c.step("kube-valet's nodes keep their assignments", testInheritedGroup)
	c.step("a count, a share and the rest follow the nodes", testGroupFollowsNodes)
	c.step("heartbeats cause no sync and pods are not watched", testGroupAtRest)
	c.step("another writer loses no taint", testConcurrentTaints)
	c.step("a group deleted while the operator is down leaves no mark", testGroupDeletion)
	c.step("PackLeft packs and strands no pod", testPackLeft)
	c.step("NoExecute goes on one node at a time and spares the operator", testNoExecute)
}

func testInheritedGroup(t *testing.T, c *cluster) {
	key := assignmentsv1alpha1.GroupKeyPrefix + "old"
	c.Kubectl("label", "node", "worker-6", key+"=true")
	c.Kubectl("taint", "node", "worker-6", key+"=true:NoSchedule")
	mark := c.Mark()
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.awaitWebhook()
	c.applyGroup("first", "{}")
	c.awaitGroup("first", "Satisfied=True/AsExpected")

	c.ApplyYAML(`{apiVersion: assignments.kube-valet.io/v1alpha1, kind: NodeAssignmentGroup,
  metadata: {name: old, finalizers: [nag.finalizer.kube-valet.io, packleft.nag.finalizer.kube-valet.io]},
  spec: {assignments: [{name: "true", mode: LabelAndTaint}]}}`)
	c.awaitGroup("old", "Satisfied=True/AsExpected")
	c.awaitMarks(key, "6=true:NoSchedule")
	if written := c.markedNodes(mark); len(written) > 0 {
		t.Errorf("wrote to %v", written)
	}
	c.Kubectl("delete", "nag", "old", "first", "--timeout=3m")
	c.awaitMarks(key, "")
}

func testGroupFollowsNodes(t *testing.T, c *cluster) {
	move := func(act func(), want string, written ...string) {
		t.Helper()
		mark := c.Mark()
		act()
		c.awaitMarks(poolsKey, want)
		c.Eventually("one write for each node that changes", func(context.Context) error {
			return differs(written, c.markedNodes(mark))
		})
	}
	move(func() { c.Apply("examples/assignments/node-groups.yaml") },
		"1=ingress:NoSchedule 2=ingress:NoSchedule 3=batch 4=general 5=general 6=general 7=general", "1", "2", "3", "4", "5", "6", "7")
	c.awaitGroup("pools", "Satisfied=True/AsExpected")

	ingress := sandbox.Pod("ingress", "0", "0")
	ingress.Spec.NodeSelector = map[string]string{poolsKey: "ingress"}
	ingress.Spec.Tolerations = []corev1.Toleration{{Key: poolsKey, Value: "ingress"}}
	if node := c.awaitNodeOf(ingress); node != "worker-1" && node != "worker-2" {
		t.Errorf("the ingress pod is on %s", node)
	}
	for i := range 6 {
		if node := c.awaitNodeOf(sandbox.Pod(fmt.Sprint("other-", i), "0", "0")); node == "worker-1" || node == "worker-2" {
			t.Errorf("another pod is on %s", node)
		}
	}

	move(func() { c.AddNodes(sandbox.Node{Name: "worker-8"}) },
		"1=ingress:NoSchedule 2=ingress:NoSchedule 3=batch 4=general 5=general 6=general 7=general 8=batch", "8")
	move(func() { c.Kubectl("delete", "node", "worker-1") },
		"2=ingress:NoSchedule 3=batch 4=general 5=general 6=general 7=general 8=ingress:NoSchedule", "8")
	move(func() {
		c.SetNodeReady("worker-2", false)
		// Only a timer can notice the end of the five minutes.
		since := time.Now().Add(3*time.Second - 5*time.Minute).UTC().Format(time.RFC3339)
		c.Kubectl("patch", "node", "worker-2", "--subresource=status", "-p",
			fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","lastTransitionTime":%q}]}}`, since))
		// Backdating changes no readiness, so it wakes nothing. A label makes the operator read the new time.
		c.Kubectl("label", "node", "worker-2", "example.com/backdated=true")
	}, "2=general 3=batch 4=ingress:NoSchedule 5=general 6=general 7=general 8=ingress:NoSchedule", "2", "4")
	c.SetNodeReady("worker-2", true)
	settled := "2=batch 4=ingress:NoSchedule 5=general 6=general 7=general 8=ingress:NoSchedule"
	move(func() { c.Kubectl("label", "node", "worker-3", assignmentsv1alpha1.ProtectedNodeLabel+"=true") }, settled, "2", "3")
	move(func() { c.Kubectl("taint", "node", "worker-4", poolsKey+"-") }, settled, "4")

	c.Kubectl("patch", "nag", "pools", "--type=json", "-p", `[{"op":"replace","path":"/spec/assignments/0/numDesired","value":7}]`)
	status := c.awaitGroup("pools", "Satisfied=False/NotEnoughNodes")
	want := []assignmentsv1alpha1.AssignmentStatus{{Name: "ingress", NumDesired: 7, NumAssigned: 6}, {Name: "batch", NumDesired: 1}, {Name: "general"}}
	if diff := cmp.Diff(want, status.Assignments); diff != "" || status.State != assignmentsv1alpha1.GroupNotSatisfied || status.NumMatched != 6 {
		t.Errorf("%s with %d nodes; counts (-want +got):\n%s", status.State, status.NumMatched, diff)
	}
}

func testGroupAtRest(t *testing.T, c *cluster) {
	syncs := regexp.MustCompile(`workqueue_adds_total\{name="NodeGroups"\} \d+`)
	c.Eventually("three heartbeats without a sync", func(context.Context) error {
		before := syncs.FindString(c.scrape())
		if before == "" {
			t.Fatal("the queue has no metric")
		}
		c.awaitHeartbeats(3)
		return differs(before, syncs.FindString(c.scrape()))
	})
	if watches := c.allPodReads(); len(watches) > 0 {
		t.Errorf("without PackLeft: %v", watches)
	}
}

func testConcurrentTaints(t *testing.T, c *cluster) {
	const count = 150
	nodes := c.Kube.CoreV1().Nodes()
	finished := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < count && err == nil; i++ {
			err = retry.RetryOnConflict(wait.Backoff{Steps: 100}, func() error {
				node, err := nodes.Get(t.Context(), "worker-2", metav1.GetOptions{})
				if err != nil {
					return err
				}
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: fmt.Sprint("other-", i), Effect: corev1.TaintEffectPreferNoSchedule})
				_, err = nodes.Update(t.Context(), node, metav1.UpdateOptions{})
				return err
			})
		}
		finished <- err
	}()
	for i := 0; i < 2 || len(finished) == 0; i++ {
		c.applyGroup("pools", fmt.Sprintf("{defaultAssignment: {name: round-%d, mode: LabelAndTaint}}", i))
		c.awaitGroup("pools", "Satisfied=True/AsExpected")
	}
	c.must(<-finished)

	node, err := nodes.Get(t.Context(), "worker-2", metav1.GetOptions{})
	c.must(err)
	if len(node.Spec.Taints) != count+1 {
		t.Errorf("got %d taints, want ours and %d others: %v", len(node.Spec.Taints), count, node.Spec.Taints)
	}
	c.Kubectl("patch", "node", "worker-2", "-p", `{"spec":{"taints":null}}`)
}

func testGroupDeletion(_ *testing.T, c *cluster) {
	forcedKey := assignmentsv1alpha1.GroupKeyPrefix + "forced"
	c.applyGroup("forced", "{assignments: [{name: a, mode: LabelAndTaint}]}")
	c.awaitMarks(forcedKey, "2=a:NoSchedule")
	c.KillOperator()
	c.Kubectl("delete", "nag", "pools", "forced", "--wait=false")
	c.Kubectl("patch", "nag", "forced", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)

	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.awaitWebhook()
	c.awaitMarks(poolsKey, "")
	c.awaitMarks(forcedKey, "")
	c.Eventually("no group and no record", func(context.Context) error {
		if left := c.Kubectl("get", "nag,configmap", "-n", sandbox.SchedulerNamespace, "-o", "name"); strings.Contains(left, "group") {
			return errors.New(left)
		}
		return nil
	})
}

func testPackLeft(t *testing.T, c *cluster) {
	pin := func(name, cpu, node string) {
		pod := sandbox.Pod(name, cpu, "0")
		pod.Spec.NodeName = node
		c.awaitNodeOf(pod)
	}
	awaitFullness := func(node, ratio string) {
		c.Eventually("the gauge of "+node, func(context.Context) error {
			series := fmt.Sprintf(`packleft_node_fullness{assignment="workers",group="packed",node=%q} %s`, node, ratio)
			return differs(true, strings.Contains(c.scrape(), series+"\n"))
		})
	}
	watches := c.clusterPodWatches()
	c.Kubectl("cordon", "worker-3")
	c.Apply("examples/assignments/pack-left.yaml")
	c.awaitMarks(packedKey, "2=Deny:NoSchedule 4=Deny:NoSchedule 5=Deny:NoSchedule 6=Deny:NoSchedule 7=Avoid:PreferNoSchedule 8=Use")
	for i := range 3 {
		if node := c.awaitNodeOf(sandbox.Pod(fmt.Sprint("small-", i), "1200m", "0")); node != "worker-8" {
			t.Errorf("pod %d is on %s", i, node)
		}
	}

	pin("base", "3", "worker-7")
	pin("extra", "400m", "worker-7")
	steady := "2=Deny:NoSchedule 4=Deny:NoSchedule 5=Deny:NoSchedule 6=Avoid:PreferNoSchedule 7=Use 8=Use"
	c.awaitMarks(packedKey, steady)
	c.Kubectl("delete", "pod", "extra", "--force")
	awaitFullness("worker-7", "0.75")
	pin("filler", "2", "worker-6")
	awaitFullness("worker-6", "0.5")
	c.must(differs(steady, c.marks(packedKey)))

	if node := c.awaitNodeOf(sandbox.Pod("large", "3500m", "0")); node != "worker-5" && node != "worker-4" && node != "worker-2" {
		t.Errorf("the large pod is on %s", node)
	}

	c.Kubectl("delete", "nag", "packed", "--timeout=3m")
	c.awaitMarks(packedKey, "")
	c.Eventually("the end of the pod watch", func(context.Context) error { return differs(watches, c.clusterPodWatches()) })
	if len(c.allPodReads()) == 0 {
		t.Error("the audit log shows no pod watch, so its silence before proved nothing")
	}
	if strings.Contains(c.scrape(), "packleft_node_fullness{") {
		t.Error("the gauge outlives its group")
	}
}

func testNoExecute(t *testing.T, c *cluster) {
	key := assignmentsv1alpha1.GroupKeyPrefix + "evict"
	operator := operatorPod()
	operator.Spec.NodeName = "worker-2"
	c.awaitNodeOf(operator)
	c.applyGroup("evict", "{assignments: [{name: a, numDesired: 3, mode: LabelAndTaint, taintEffect: NoExecute}]}")
	c.awaitMarks(key, "2=a 4=a:NoExecute 5=a:NoExecute")
	c.awaitGroup("evict", "Degraded=True/TaintWithheld")

	added := func(name string) time.Time {
		at, err := time.Parse(time.RFC3339, c.Kubectl("get", "node", name, "-o", "jsonpath={.spec.taints[0].timeAdded}"))
		c.must(err)
		return at
	}
	if pause := added("worker-5").Sub(added("worker-4")); pause < 10*time.Second {
		t.Errorf("the second taint came %s after the first", pause)
	}
}

func (c *cluster) applyGroup(name, spec string) {
	c.t.Helper()
	c.ApplyYAML(fmt.Sprintf("apiVersion: assignments.kube-valet.io/v1alpha1\nkind: NodeAssignmentGroup\nmetadata: {name: %s}\nspec: %s", name, spec))
}

// awaitGroup waits for a condition, as TYPE=STATUS/REASON, about the latest spec.
func (c *cluster) awaitGroup(name, want string) (status assignmentsv1alpha1.NodeAssignmentGroupStatus) {
	c.t.Helper()
	kind, _, _ := strings.Cut(want, "=")
	c.Eventually("group "+name, func(ctx context.Context) error {
		group, err := c.Client.AssignmentsV1alpha1().NodeAssignmentGroups().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status = group.Status
		got := meta.FindStatusCondition(status.Conditions, kind)
		if got == nil || status.ObservedGeneration != group.Generation || fmt.Sprintf("%s=%s/%s", kind, got.Status, got.Reason) != want {
			return fmt.Errorf("want %s, got %+v", want, status)
		}
		return nil
	})
	return status
}

// marks lists WORKER=LABEL[:EFFECT] for each node that has a label or a taint with the key.
func (c *cluster) marks(key string) string {
	c.t.Helper()
	nodes, err := c.Kube.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{})
	c.must(err)
	var marks []string
	for _, node := range nodes.Items {
		mark := node.Labels[key]
		for _, taint := range node.Spec.Taints {
			if taint.Key == key && taint.Value == node.Labels[key] {
				mark += ":" + string(taint.Effect)
			} else if taint.Key == key {
				mark += "," + taint.ToString()
			}
		}
		if mark != "" {
			marks = append(marks, strings.TrimPrefix(node.Name, "worker-")+"="+mark)
		}
	}
	return strings.Join(marks, " ")
}

func (c *cluster) awaitMarks(key, want string) {
	c.t.Helper()
	c.Eventually("the marks of "+key, func(context.Context) error { return differs(want, c.marks(key)) })
}

// markedNodes has a worker's number for each of the operator's successful writes to it.
func (c *cluster) markedNodes(since sandbox.AuditMark) (workers []string) {
	for _, request := range c.Requests(sandbox.OperatorUser, since) {
		if request.Resource == "nodes" && request.Verb == "patch" && request.Code < 300 {
			workers = append(workers, strings.TrimPrefix(request.Name, "worker-"))
		}
	}
	slices.Sort(workers)
	return workers
}

func (c *cluster) awaitHeartbeats(count int) {
	c.t.Helper()
	versions := map[string]bool{}
	c.Eventually("heartbeats", func(ctx context.Context) error {
		node, err := c.Kube.CoreV1().Nodes().Get(ctx, "worker-5", metav1.GetOptions{})
		if err != nil {
			return err
		}
		versions[node.ResourceVersion] = true
		return differs(true, len(versions) > count)
	})
}

// allPodReads returns the operator's lists and watches of all the pods in the cluster.
func (c *cluster) allPodReads() []sandbox.Request {
	return slices.DeleteFunc(c.Requests(sandbox.OperatorUser, 0), func(r sandbox.Request) bool { return r.Resource != "pods" || r.Namespace != "" })
}
