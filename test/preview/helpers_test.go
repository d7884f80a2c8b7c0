// Package preview_test drives the commands that rehearse, on snapshots and with a real kube-scheduler.
package preview_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/previews"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const shop = "../../pkg/internal/snapshot/testdata/shop.json"

// command runs the built binary with a home and a folder for temporary files of its own, and no cluster.
func command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := sandbox.OperatorBinary()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = []string{"TMPDIR=" + t.TempDir(), "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func run(t testing.TB, args ...string) sandbox.Result {
	t.Helper()
	result, err := sandbox.Run(command(t, args...))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// scheduler is $PREVIEW_SCHEDULER, which lets one more version be tried without its control plane, or else the tests' own.
func scheduler(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("PREVIEW_SCHEDULER"); path != "" {
		return path
	}
	dir, err := kubebin.Dir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "kube-scheduler")
}

// preview returns the report and the exit code.
func preview(t testing.TB, snapshot string, args ...string) (previews.Report, int) {
	t.Helper()
	result := run(t, append([]string{"preview", "--snapshot", snapshot, "--scheduler-binary", scheduler(t), "--output=json"}, args...)...)
	var report previews.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v; exit code %d, and: %s", err, result.ExitCode, result.Stderr)
	}
	return report, result.ExitCode
}

func write(t testing.TB, name string, documents ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	// A child forked while a script is open for writing would make running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(strings.Join(documents, "\n---\n")+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func edit(t testing.TB, spec string) string {
	return write(t, "edit.yaml", "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: cluster}\nspec: "+spec)
}

// node has 4 CPUs. labels are the inside of a YAML map.
func node(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}}, "+
		"status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}}}", name, labels)
}

// pod belongs to the ReplicaSet whose name precedes its last dash. more is the inside of a YAML map, for its spec.
func pod(name, nodeName, cpu, more string) string {
	owner := name[:strings.LastIndex(name, "-")]
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %q, labels: {app: a}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %q, uid: u, controller: true}]}, "+
		"spec: {nodeName: %q, containers: [{name: c, image: example.com/app, resources: {requests: {cpu: %s}}}], %s}}", name, owner, nodeName, cpu, more)
}

func addedAffinity(expression string) string {
	return "{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" + expression + "]}]}}}}"
}

func defaultSpread(key string, maxSkew int) string {
	return fmt.Sprintf("{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: %d, topologyKey: %s, whenUnsatisfiable: DoNotSchedule}]}}", maxSkew, key)
}

// unusedResourceIgnored changes no answer, but no argument shows that, so every question is asked of every workload.
const unusedResourceIgnored = "{name: NodeResourcesFit, args: {ignoredResources: [example.com/unused]}}"

// pluginEdit takes entries of pluginConfig.
func pluginEdit(t testing.TB, configs ...string) string {
	return edit(t, "{kubeSchedulerConfig: {profiles: [{pluginConfig: ["+strings.Join(configs, ", ")+"]}]}}")
}
