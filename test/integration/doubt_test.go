package integration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// Each of these edits passes its canary. Its rehearsal is easily cut short, or has no obvious baseline.
func TestHarmThatIsHardToRehearse(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{
		Nodes:       append(sandbox.Workers(3), sandbox.Node{Name: "gpu-1", Labels: map[string]string{"pool": "gpu"}}),
		Controllers: []string{"daemonset", "resourcequota-controller"},
	})
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, oneReplica)
	c.serving(primary)
	c.stream(defaultScheduler)

	for _, test := range []struct {
		name string
		run  func(*testing.T, *cluster)
	}{
		{"keeping off GPU nodes, while a quota denies the rehearsal's Secret", testHarmBehindAQuota},
		{"disabling DynamicResources beside claims", testHarmToClaims},
		{"an extender that takes two seconds a pod", testHarmBySlowness},
		{"moving a profile to a new secondary with a bad affinity", testHarmInAHandover},
		{"a secondary's first revision that overfills nodes with the pods that wait for it", testHarmInAFirstRevision},
	} {
		c.scenario(test.name, func(t *testing.T, c *cluster) {
			c.Kubectl("delete", "deployments,daemonsets", "--all", "--namespace=default", "--cascade=foreground")
			c.rollOut("{" + oneReplica + "}")
			test.run(t, c)
		})
	}
}

// awaitRunning waits until an app in the default namespace has so many pods, all running, and returns their nodes.
func (c *cluster) awaitRunning(app string, count int) (nodes []string) {
	c.t.Helper()
	c.Eventually(fmt.Sprint(count, " pods of ", app, " to run"), func(ctx context.Context) error {
		pods, err := c.Kube.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "app=" + app, FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		nodes = nil
		for _, pod := range pods.Items {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		return differs(count, len(nodes))
	})
	return nodes
}

// wantRestart deletes an app's pods, and returns the nodes on which their successors run.
func (c *cluster) wantRestart(app string, count int) []string {
	c.t.Helper()
	c.Kubectl("delete", "pods", "--namespace=default", "--selector=app="+app)
	return c.awaitRunning(app, count)
}

// wantFinding checks that a config's rehearsal has found a problem with a workload, and that Degraded names the workload.
func (c *cluster) wantFinding(seen *config, workload, problem string) {
	c.t.Helper()
	c.wantMessage(seen, "Degraded", workload)
	if result := seen.Status.Rehearsal; result == nil || !slices.ContainsFunc(result.Findings, func(found v1alpha1.RehearsalFinding) bool {
		return found.Workload == workload && found.Problem == problem
	}) {
		c.t.Errorf("status.rehearsal is %+v, want the problem %s for %s", result, problem, workload)
	}
}

func replicatedYAML(name string, replicas int, fields string) string {
	return strings.Replace(workloadYAML(name, fields), "\n  selector:", fmt.Sprintf("\n  replicas: %d\n  selector:", replicas), 1)
}

func testHarmBehindAQuota(_ *testing.T, c *cluster) {
	const words = "exceeded quota"
	keepOffGPU := specOf(c, editsDir+"keep-off-gpu.yaml", oneReplica)
	c.ApplyYAML(strings.Replace(workloadYAML("cni", ""), "Deployment", "DaemonSet", 1))
	c.awaitRunning("cni", 4)
	lift := c.obstruct(obstacle{
		trial: []string{"create", "secret", "generic", "trial"}, words: words,
		manifest: "{apiVersion: v1, kind: ResourceQuota, metadata: {name: no-secrets, namespace: " + sandbox.SchedulerNamespace + "}, spec: {hard: {secrets: '0'}}}",
	})
	defer lift()

	c.wantStopped(keepOffGPU, heldReason)
	c.wantHeld(words)
	c.wantRestart("cni", 4)

	// Approved, it strands a pod, and the check that would say so cannot run either.
	harmful := c.approve()
	c.Kubectl("delete", "pods", "--namespace=default", "--selector=app=cni")
	c.AwaitConfig(primary, "StrandingPods=Unknown")
	c.commandSays("status", 0, "StrandingPods", "Unknown", "unknown whether it strands")
	c.Kubectl("annotate", "ksoc", primary, approvedRevision+"-")
	c.rollOut("{" + oneReplica + "}")
	c.awaitRunning("cni", 4)

	// That it has served is no evidence. Only rollback, which approves it, brings it back.
	lift()
	c.wantMessage(c.wantStopped(keepOffGPU, harmfulReason), "Degraded", "default/DaemonSet/cni")
	c.commandSays("rollback --to "+harmful, 0)
	c.commandSays("status --wait", 0, "Revision "+harmful+" is in effect")
}

func testHarmToClaims(t *testing.T, c *cluster) {
	if _, err := c.Kube.Discovery().ServerResourcesForGroupVersion("resource.k8s.io/v1"); err != nil {
		t.Skipf("SKIPPED: Kubernetes %s does not serve claims: %v", c.Version, err)
	}
	c.ApplyYAML(`---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: gpu-1},
  spec: {driver: gpu.example.com, nodeName: gpu-1, pool: {name: gpu-1, generation: 1, resourceSliceCount: 1}, devices: [{name: first}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpu, namespace: default},
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}`)
	c.ApplyYAML(replicatedYAML("training", 3, "resourceClaims: [{name: gpu, resourceClaimName: gpu}]"))
	c.awaitRunning("training", 3)

	const spec = "{replicas: 1, kubeSchedulerConfig: {profiles: [{plugins: {multiPoint: {disabled: [{name: DynamicResources}]}}}]}}"
	c.wantFinding(c.wantStopped(spec, harmfulReason), "default/Deployment/training", "Misplaced")
	c.must(differs([]string{"gpu-1", "gpu-1", "gpu-1"}, c.wantRestart("training", 3)))
}

func testHarmBySlowness(t *testing.T, c *cluster) {
	// At this pace, no rehearsal would have the time to ask about each of so many pods.
	const pace, pods = 2 * time.Second, 35
	extender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		time.Sleep(pace) // This is the extender's work, not a wait.
		// The scheduler that asked may be gone by now.
		_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{NodeNames: args.NodeNames})
	}))
	t.Cleanup(extender.Close)
	c.ApplyYAML(replicatedYAML("web", pods, ""))
	c.awaitRunning("web", pods)

	spec := fmt.Sprintf("{replicas: 1, kubeSchedulerConfig: {extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 30s}]}}", extender.URL)
	c.wantFinding(c.wantStopped(spec, harmfulReason), "default/Deployment/web", "TooSlow")
}

func testHarmInAHandover(_ *testing.T, c *cluster) {
	c.rollOut(specWithProfiles(defaultScheduler, "batch"))
	c.ApplyYAML(replicatedYAML("reports", 2, "schedulerName: batch, nodeSelector: {pool: gpu}"))
	c.awaitRunning("reports", 2)
	pods := c.restartCounts(primary)

	c.create("batch", strings.Replace(avoiding("pool", ""), defaultScheduler, "batch", 1))
	c.must(c.replaceSpec(primary, "{"+oneReplica+"}"))
	c.wantMessage(c.awaitStopped("batch", harmfulReason), "Degraded", "default/Deployment/reports")
	c.awaitStopped(primary, heldReason, harmfulReason)
	c.wantRestart("reports", 2)
	c.wantPrimaryUndisturbed(pods)

	// Mended, the secondary takes the profile over.
	c.must(c.replaceSpec("batch", oneReplica))
	c.AwaitConfig("batch", "Progressing=True")
	c.commandSays("status --wait", 0, "is in effect")
	c.commandSays("status batch --wait", 0, "is in effect")
	c.wantRestart("reports", 2)
	c.wantBoundBy("batch", "batch")
}

func testHarmInAFirstRevision(_ *testing.T, c *cluster) {
	const pods = 8 // Each node has room for one.
	c.ApplyYAML(strings.Replace(replicatedYAML("large", pods, "schedulerName: packer"), "image: none", "image: none, resources: {requests: {cpu: 3}}", 1))
	waiting := func(context.Context) error {
		return differs(pods, len(c.podNamesWhere(metav1.NamespaceDefault, "spec.schedulerName=packer,spec.nodeName=")))
	}
	c.Eventually("the pods to wait", waiting)

	c.create("packer", "{replicas: 1, kubeSchedulerConfig: {profiles: [{plugins: {filter: {disabled: [{name: NodeResourcesFit}]}}}]}}")
	c.wantMessage(c.awaitStopped("packer", harmfulReason), "Degraded", "default/Deployment/large")
	c.must(waiting(c.t.Context()))
	c.must(differs(0, len(c.servingPods("packer"))))
	c.wantBoundBy(primary, defaultScheduler)
}
