package integration_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/process"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	rehearsalSelector = roleLabel + "=rehearsal"
	rehearsalUser     = "system:serviceaccount:" + sandbox.SchedulerNamespace + ":kube-scheduler-rehearsal"
)

func TestPreviewInCluster(t *testing.T) {
	t.Parallel()
	c := &cluster{Fixture: sandbox.New(t, sandbox.Options{Shop: true}), t: t}
	c.commandSays("preview --in-cluster --snapshot cluster.json", 2, "cannot be used with --snapshot")
	c.commandSays("preview --in-cluster", 2, "needs the operator", "install the operator first")
	c.Install()
	c.commandSays("preview --in-cluster", 2, "check that the operator runs")
	c.StartOperator(sandbox.OperatorOptions{})
	c.create(primary, "replicas: 1")
	c.serving(primary)
	c.FillShop()
	serving := c.restartCounts(primary)

	for _, step := range []struct {
		name string
		run  func(*testing.T, *cluster)
	}{
		{"each file gets its verdict, and the pod only reads", testInClusterVerdicts},
		{"a what-if reaches the pod", testInClusterWhatIf},
		{"a drill runs in the pod", testInClusterDrill},
		{"explain runs in the pod, and gets the scores from its log", testInClusterExplain},
		{"a custom image has its Secret and no token", testInClusterCustomImage},
		{"a scheduler that cannot run is named", testInClusterBrokenImages},
		{"a rehearsal that runs out of memory or is interrupted says so", testInClusterInterruptions},
	} {
		c.step(step.name, func(t *testing.T, c *cluster) {
			step.run(t, c)
			c.awaitNoRehearsal()
		})
	}
	c.must(differs(serving, c.restartCounts(primary)))
}

func testInClusterVerdicts(t *testing.T, c *cluster) {
	harmful := c.commandFile(primary, `{kubeSchedulerConfig: {profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {
  requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: NotIn, values: [gpu]}]}]}}}}]}]}}`)
	mark := c.Mark()
	c.commandSays("preview --in-cluster -o json "+c.commandFile(primary, "{preset: HighNodeUtilization}")+" "+harmful, 1,
		`"Safe"`, `"Harmful"`, "infra/DaemonSet/cni")
	listed := false
	for _, request := range c.Requests(rehearsalUser, mark) {
		listed = listed || request.Resource == "nodes"
		if request.Verb != "list" && request.Verb != "get" {
			t.Errorf("the rehearsal has written: %s", request)
		}
	}
	if !listed {
		t.Error("the rehearsal's ServiceAccount has not listed the nodes")
	}
}

func testInClusterDrill(_ *testing.T, c *cluster) {
	c.commandSays("drill outage --in-cluster --nodes pool=gpu", 1, "Down", "ml/Deployment/infer")
}

func testInClusterExplain(_ *testing.T, c *cluster) {
	placed := c.Kubectl("get", "pods", "--namespace=shop", "--field-selector=status.phase=Running", "--output=jsonpath={.items[0].metadata.name}")
	c.commandSays("explain --in-cluster --namespace shop "+placed, 0, "(its own)", "NodeResourcesFit")
	c.ApplyYAML("{apiVersion: v1, kind: Pod, metadata: {name: picky, namespace: shop}, spec: {nodeSelector: {disk: none}, containers: [{name: c, image: example.com/app}]}}")
	c.commandSays("explain --in-cluster --namespace shop picky", 0, "remove disk=none from the nodeSelector")
	c.Kubectl("delete", "pod", "picky", "--namespace=shop")
}

func testInClusterWhatIf(_ *testing.T, c *cluster) {
	c.commandSays("preview --in-cluster -o json --without-nodes pool=gpu "+c.commandFile(primary, "{}"), 1, "displacedPods")
}

func testInClusterCustomImage(t *testing.T, c *cluster) {
	c.MapScript("example.com/custom", `test -f /etc/scheduler-secrets/licence/key && test ! -e /var/run/secrets && exec "$KUBE_SCHEDULER" "$@"`)
	line := "preview --in-cluster -o json " + c.commandFile(primary, "{imagePullSpec: example.com/custom, secretMounts: [licence]}")
	c.commandSays(line, 2, "the Secret licence")
	c.Kubectl("create", "secret", "generic", "licence", "--namespace", sandbox.SchedulerNamespace, "--from-literal=key=value")
	if result := c.RunCLI(strings.Fields(line)...); result.ExitCode != 0 || strings.Contains(result.Stderr, "Warning") {
		t.Errorf("the command exited with %d and said: %s%s", result.ExitCode, result.Stderr, result.Stdout)
	}
}

func testInClusterBrokenImages(_ *testing.T, c *cluster) {
	c.MapScript("example.com/crash", "echo no such plugin; exit 3")
	c.commandSays("preview --in-cluster "+c.commandFile(primary, "{imagePullSpec: example.com/crash}"), 2, "config.yaml exited with code 3: no such plugin")
	c.commandSays("preview --in-cluster "+c.commandFile(primary, "{imagePullSpec: example.com/absent}"), 2, "example.com/absent cannot be pulled")
}

func testInClusterInterruptions(t *testing.T, c *cluster) {
	c.MapScript("example.com/silent", "sleep 1000")
	binary, err := sandbox.OperatorBinary()
	c.must(err)
	for words, disturb := range map[string]func(command *process.Process, pod string){
		"the rehearsal ran out of memory": func(_ *process.Process, pod string) { c.OOMKill(sandbox.SchedulerNamespace, pod, "rehearsal") },
		"interrupted":                     func(command *process.Process, _ string) { c.must(command.Signal(syscall.SIGINT)) },
	} {
		log := filepath.Join(t.TempDir(), "log")
		command, err := process.Start(exec.Command(binary, "preview", "--in-cluster", "--kubeconfig", c.Kubeconfig,
			c.commandFile(primary, "{imagePullSpec: example.com/silent}")), log)
		c.must(err)
		t.Cleanup(command.Kill)
		pod := c.awaitRehearsalPod()
		secret, err := c.Kube.CoreV1().Secrets(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		c.must(err)
		c.must(differs(pod.UID, secret.OwnerReferences[0].UID))

		disturb(command, pod.Name)
		code := command.ExitCode()
		output, err := os.ReadFile(log)
		c.must(err)
		if code != 2 || !strings.Contains(string(output), words) {
			t.Errorf("the command exited with %d, want 2 and %q in: %s", code, words, output)
		}
		c.awaitNoRehearsal()
	}
}

func (c *cluster) awaitNoRehearsal() {
	c.Eventually("nothing is left of a rehearsal", func(context.Context) error {
		return differs("", c.Kubectl("get", "pods,secrets", "--namespace", sandbox.SchedulerNamespace, "--selector", rehearsalSelector, "--output=name"))
	})
}

func (c *cluster) awaitRehearsalPod() (pod corev1.Pod) {
	c.Eventually("one rehearsal's pod runs", func(ctx context.Context) error {
		pods, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{LabelSelector: rehearsalSelector, FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		if len(pods.Items) != 1 {
			return fmt.Errorf("%d run", len(pods.Items))
		}
		pod = pods.Items[0]
		return nil
	})
	return pod
}
