//go:build bench

package integration_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/figures"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// These measure on the sandbox, one after the other. docs/performance.md has the method.

func TestFiguresOfValidate(t *testing.T) {
	binary, err := sandbox.OperatorBinary()
	dir, dirErr := kubebin.Dir()
	if err := errors.Join(err, dirErr); err != nil {
		t.Fatal(err)
	}
	const file = "../cases/testdata/binpack-most-allocated.yaml"
	timed := func(name string, args ...string) time.Duration {
		command := exec.CommandContext(t.Context(), name, args...)
		command.Env = []string{"HOME=" + t.TempDir()}
		start := time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", name, err, output)
		}
		return time.Since(start)
	}
	var ours, theirs []time.Duration
	for range 21 {
		ours = append(ours, timed(binary, "validate", file))
		theirs = append(theirs, timed(filepath.Join(dir, "kube-scheduler"), "--config", file,
			"--write-config-to", filepath.Join(t.TempDir(), "out"), "--master", "https://127.0.0.1:1", "--secure-port", "0"))
	}
	figures.Report("validate", "%s; the scheduler's own check %s", figures.Spread(ours), figures.Spread(theirs))
}

func TestFiguresOfManyConfigs(t *testing.T) {
	c := newCluster(t)
	c.StartStockScheduler()
	c.create("busy", "replicas: 1")
	c.serving("busy")
	edits := 0
	timeEdits := func() (times []time.Duration) {
		for range 5 {
			edits++
			start := time.Now()
			c.edit("busy", fmt.Sprintf("kubeSchedulerConfig: {parallelism: %d}", edits))
			c.serving("busy")
			times = append(times, time.Since(start))
		}
		return times
	}
	alone := timeEdits()

	// No node matches these, so each stays stuck with its canary waiting.
	const stuck = "nodeSelector: {example.com/pool: none}"
	for _, count := range []int{10, 100} {
		mark, start := c.Mark(), time.Now()
		for i := range count {
			c.create(fmt.Sprintf("stuck-%d-%d", count, i), stuck)
		}
		for i := range count {
			c.AwaitConfig(fmt.Sprintf("stuck-%d-%d", count, i), "Progressing=True/Verifying")
		}
		took := time.Since(start)
		figures.Report(fmt.Sprint(count, " configs"), "%.2f s, %.0f ms and %.1f requests each",
			took.Seconds(), took.Seconds()*1000/float64(count), float64(len(c.Requests(sandbox.OperatorUser, mark)))/float64(count))
	}
	figures.Report("an edit beside 110 stuck configs", "%s; alone %s", figures.Spread(timeEdits()), figures.Spread(alone))
}

func TestFiguresOfOutages(t *testing.T) {
	c := newCluster(t)
	c.create("batch", "replicas: 1")
	c.serving("batch")
	process := c.Operator()
	var times []time.Duration
	for outage := range 5 {
		// An operator that loses its lease starts afresh, with caches that have nothing to catch up on.
		c.KillAPIServer()
		<-time.After(3 * time.Second)
		c.StartAPIServer()
		start := time.Now()
		c.edit("batch", fmt.Sprintf("kubeSchedulerConfig: {typo%d: 1}", outage))
		c.settled("batch", "Degraded=True/InvalidConfig")
		times = append(times, time.Since(start))
	}
	if c.Operator() != process || process.Exited() {
		t.Fatal("the operator did not outlast the outages")
	}
	figures.Report("an edit answered after each of five outages in a row", "%s", figures.Spread(times))
}

func TestFiguresOfALargeCluster(t *testing.T) {
	const nodes, pods = 5000, 50000
	c := newClusterWithoutOperator(t, sandbox.Options{})
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.create("batch", "{replicas: 1, kubeSchedulerConfig: {leaderElection: {leaseDuration: 137s, renewDeadline: 107s}}}")
	c.serving("batch")
	resident := func() float64 {
		<-time.After(10 * time.Second)
		mib, err := figures.ResidentMiB(c.Operator().PID())
		c.must(err)
		return mib
	}
	empty := resident()

	c.inBulk(nodes, func(ctx context.Context, i int) error {
		_, err := c.Kube.CoreV1().Nodes().Create(ctx, typicalNode(i), metav1.CreateOptions{})
		return err
	})
	withNodes := resident()
	c.inBulk(pods, func(ctx context.Context, i int) error {
		pod := sandbox.Pod(fmt.Sprint("bound-", i), "10m", "10Mi")
		pod.Spec.NodeName, pod.Spec.AutomountServiceAccountToken = fmt.Sprint("node-", i%nodes), new(bool)
		_, err := c.Kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	withPods := resident()
	c.StopOperator()
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.edit("batch", "rolloutPolicy: Verified")
	c.settled("batch")
	figures.Report("resident memory in a large cluster", "%.1f MiB empty, %+.1f with %d nodes, %+.1f with %d bound pods too, %+.1f after a restart there",
		empty, withNodes-empty, nodes, withPods-empty, pods, resident()-empty)

	for _, group := range []struct {
		name, label string
		size        int
	}{{"tenth", "example.com/tenth", nodes / 10}, {"all", "example.com/large", nodes}} {
		mark, start := c.Mark(), time.Now()
		c.ApplyYAML(fmt.Sprintf(`
apiVersion: assignments.kube-valet.io/v1alpha1
kind: NodeAssignmentGroup
metadata: {name: %s}
spec:
  targetLabels: {%s: "true"}
  assignments: [{name: ingress, numDesired: 2, mode: LabelAndTaint}, {name: batch, percentDesired: 25}]
  defaultAssignment: {name: rest}`, group.name, group.label))
		c.Kubectl("wait", "nag", group.name, "--for=jsonpath={.status.state}=Satisfied", "--timeout=10m")
		took, writes := time.Since(start), 0
		for _, request := range c.Requests(sandbox.OperatorUser, mark) {
			if request.Resource == "nodes" && request.Verb != "watch" {
				writes++
			}
		}
		figures.Report(fmt.Sprintf("a group over %d nodes", group.size), "%.1f s, %.1f ms a node, %d writes",
			took.Seconds(), took.Seconds()*1000/float64(group.size), writes)
	}
}

// typicalNode has the labels, conditions and images of a cloud's worker. No kubelet stands behind it.
func typicalNode(i int) *corev1.Node {
	name := fmt.Sprint("node-", i)
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi"),
		corev1.ResourcePods: resource.MustParse("110"), corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			corev1.LabelInstanceTypeStable: "large", corev1.LabelTopologyRegion: "north", corev1.LabelTopologyZone: fmt.Sprint("north-", i%3),
			"node-role.kubernetes.io/worker": "", "example.com/large": "true", "example.com/tenth": fmt.Sprint(i%10 == 0),
		}},
		// The taint keeps the schedulers' own pods away.
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "example.com/simulated", Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeHostName, Address: name}, {Type: corev1.NodeInternalDNS, Address: name + ".invalid"},
		}},
	}
	for _, kind := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: kind, Status: corev1.ConditionFalse})
	}
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue})
	for image := range 20 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("example.com/image-%d@sha256:%064d", image, image)}})
	}
	return node
}
