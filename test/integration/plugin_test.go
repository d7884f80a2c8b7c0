package integration_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestPluginAndCompletion(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.create(primary, "{replicas: 1}")
	revision := c.serving(primary).Status.CurrentRevision
	waiting := c.addPod(podFor("nobody")).Name

	for line, want := range map[string]string{
		"status cl":       "cluster\n",
		"approve cl":      "cluster\n",
		"diff --name cl":  "cluster\n",
		"rollback --to ":  revision,
		"diff ":           revision,
		"explain -n kube": "kube-system\n",
		"explain ":        waiting + "\n",
		"pending ":        waiting + "\n",
	} {
		if got := c.RunCLI(strings.Split("__complete "+line, " ")...).Stdout; !strings.Contains(got, want) {
			t.Errorf("%q is completed with %q, want %q in it", line, got, want)
		}
	}

	binary, err := sandbox.OperatorBinary()
	c.must(err)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-scheduler", "oc-scheduler", "kubectl_complete-scheduler"} {
		c.must(os.Symlink(binary, filepath.Join(dir, name)))
	}
	says := func(t *testing.T, want, program string, args ...string) {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Env = []string{"PATH=" + dir, "HOME=" + dir, "KUBECONFIG=" + c.Kubeconfig}
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("%s %v: %v; want %q in:\n%s", program, args, err, want, output)
		}
	}
	t.Run("kubectl", func(t *testing.T) {
		kubectl := filepath.Join(c.BinDir, "kubectl")
		says(t, "is in effect", kubectl, "scheduler", "status")
		says(t, "  kubectl scheduler rollback [NAME]", kubectl, "scheduler", "rollback", "--help")
		says(t, "cluster\n", kubectl, "__complete", "scheduler", "status", "")
	})
	t.Run("oc", func(t *testing.T) {
		says(t, "is in effect", kubebin.Tool(t, "oc"), "scheduler", "status")
		says(t, "  oc scheduler rollback [NAME]", kubebin.Tool(t, "oc"), "scheduler", "rollback", "--help")
	})
}
