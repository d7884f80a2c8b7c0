package integration_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const editsDir = "../preview/testdata/edits/"

// readerRole has the least that docs/preview.md asks for.
const readerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules:
- {apiGroups: [""], resources: [nodes, pods, namespaces, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims], verbs: [list]}
- {apiGroups: [apps, policy], resources: [replicasets, statefulsets, poddisruptionbudgets], verbs: [list]}
- {apiGroups: [storage.k8s.io, resource.k8s.io], resources: ["*"], verbs: [list]}
`

func TestPreviewOfALiveCluster(t *testing.T) {
	t.Parallel()
	c := &cluster{Fixture: sandbox.New(t, sandbox.Options{Shop: true}), t: t}
	c.StartStockScheduler("--leader-elect=false", "--kube-api-qps=-1")
	c.FillShop()

	c.step("a user who may only read can run it, without the operator", func(t *testing.T, c *cluster) {
		c.ApplyYAML(readerRole)
		c.Kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
		kubeconfig, err := c.UserKubeconfig("reader")
		c.must(err)
		c.Eventually("the role to apply", func(ctx context.Context) error {
			_, err := c.Cluster.Kubectl(ctx, "auth", "can-i", "list", "nodes", "--as=reader")
			return err
		})
		mark := c.Mark()
		if got := c.preview(1, editsDir+"no-taints.yaml", "--kubeconfig", kubeconfig).Candidates[0]; got.Coverage.RehearsedPods != got.Coverage.Pods {
			t.Errorf("the coverage is %+v", got.Coverage)
		}
		requests := c.Requests("reader", mark)
		for _, request := range requests {
			if request.Verb != "get" && request.Verb != "list" {
				t.Errorf("the audit log has %s", request)
			}
		}
		if len(requests) < 10 || len(c.Bindings(mark)) > 0 {
			t.Errorf("the audit log has %d requests of the reader, and the bindings %v", len(requests), c.Bindings(mark))
		}
	})
	c.step("snapshots give the same report", testSnapshotsAgree)

	c.StopStockScheduler()
	c.Install()
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "replicas: 1")
	c.serving(primary)
	c.step("the forecast of bin packing is true", func(t *testing.T, c *cluster) {
		forecast := c.preview(0, editsDir+"bin-packing.yaml", "--runs=30").Candidates[0].Ranges.NodesUsed
		c.edit(primary, "preset: HighNodeUtilization")
		c.wantConfirmedAtFirstTry()
		c.must(c.RestartWorkloads(t.Context()))
		if used := c.nodesUsed(); used < forecast.Min-1 || used > forecast.Max+1 {
			t.Errorf("%d nodes are in use, and the forecast was %+v", used, forecast)
		} else {
			t.Logf("%d nodes are in use, and the forecast was %+v", used, forecast)
		}
	})
	c.step("each pod that is forecast to be unschedulable stays pending", func(t *testing.T, c *cluster) {
		file := editsDir + "keep-off-gpu.yaml"
		want := map[string]int{}
		for _, finding := range c.preview(1, file).Candidates[0].Findings {
			if !finding.OnScaleUp {
				want[finding.Workload[strings.LastIndex(finding.Workload, "/")+1:]] = finding.Pods
			}
		}
		c.must(c.replaceSpec(primary, specOf(c, file, "replicas: 1, rolloutPolicy: Unverified")))
		c.serving(primary)
		for _, namespace := range []string{"infra", "ml"} {
			c.must(c.ReplacePods(t.Context(), namespace))
		}
		got := map[string]int{}
		for _, pod := range c.shopPods("") {
			if pod.Spec.NodeName == "" {
				got[pod.Labels["app"]]++
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
			t.Errorf("pending pods (-forecast +real):\n%s", diff)
		}
	})
}

func testSnapshotsAgree(t *testing.T, c *cluster) {
	const kinds = "nodes,pods,namespaces,services,replicasets,statefulsets,jobs,persistentvolumes,persistentvolumeclaims,storageclasses"
	dir := t.TempDir()
	save := func(name, content string) string {
		c.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	// The stand-in kubelet has no logs of the pods that it only marks as running, which kubectl notes and passes over.
	c.Kubectl("cluster-info", "dump", "--all-namespaces", "--output-directory", filepath.Join(dir, "dump"))
	volumes := save("volumes.json", c.Kubectl("get", "persistentvolumes,persistentvolumeclaims,storageclasses,statefulsets", "--all-namespaces", "--output=json"))

	// Ties are broken at random, so only what does not depend on them is compared.
	type essence struct {
		Today   previews.Forecast
		Summary []string
		Pods    int
	}
	of := func(args ...string) essence {
		report := c.preview(1, append(args, editsDir+"keep-off-gpu.yaml")...)
		return essence{report.Today, report.Candidates[0].Summary(), report.Candidates[0].Coverage.RehearsedPods}
	}
	live := of()
	for name, paths := range map[string][]string{
		"snapshot":          {save("ours.json", c.RunCLI("snapshot").Stdout)},
		"kubectl get, JSON": {save("get.json", c.Kubectl("get", kinds, "--all-namespaces", "--output=json"))},
		"kubectl get, YAML": {save("get.yaml", c.Kubectl("get", kinds, "--all-namespaces", "--output=yaml"))},
		"cluster-info dump": {filepath.Join(dir, "dump"), volumes},
	} {
		var args []string
		for _, path := range paths {
			args = append(args, "--snapshot", path)
		}
		if diff := cmp.Diff(live, of(args...)); diff != "" {
			t.Errorf("%s (-live +snapshot):\n%s", name, diff)
		}
	}
}

// preview runs the command with the sandbox's scheduler, and checks its exit code.
func (c *cluster) preview(code int, args ...string) (report previews.Report) {
	c.t.Helper()
	result := c.RunCLI(append([]string{"preview", "--output=json", "--scheduler-binary", filepath.Join(c.BinDir, "kube-scheduler")}, args...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.ExitCode != code {
		c.t.Fatalf("preview %v exited with %d, want %d: %s%.3000s", args, result.ExitCode, code, result.Stderr, result.Stdout)
	}
	return report
}

// specOf returns the spec of a file as YAML, with more fields.
func specOf(c *cluster, file, more string) string {
	c.t.Helper()
	var document struct{ Spec map[string]any }
	content, err := os.ReadFile(file)
	c.must(err)
	c.must(yaml.Unmarshal(content, &document))
	c.must(yaml.Unmarshal([]byte("{"+more+"}"), &document.Spec))
	spec, err := json.Marshal(document.Spec)
	c.must(err)
	return string(spec)
}

// shopPods returns the pods of a namespace or, for "", of all but the schedulers'.
func (c *cluster) shopPods(namespace string) []corev1.Pod {
	c.t.Helper()
	pods, err := c.Kube.CoreV1().Pods(namespace).List(c.t.Context(), metav1.ListOptions{
		FieldSelector: "metadata.namespace!=" + sandbox.SchedulerNamespace + ",metadata.namespace!=" + sandbox.OperatorNamespace,
	})
	c.must(err)
	return pods.Items
}

// nodesUsed counts as a preview does.
func (c *cluster) nodesUsed() int {
	c.t.Helper()
	nodes := sets.New[string]()
	for _, pod := range append(c.shopPods(""), c.servingPods(primary)...) {
		if pod.OwnerReferences[0].Kind != "DaemonSet" {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	return nodes.Len()
}
