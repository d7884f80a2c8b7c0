package integration_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestGettingStartedWorksAsWritten(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Shop: true})
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.ApplyYAML(configYAML(primary, "{}"))
	first := c.serving(primary).Status.CurrentRevision
	c.FillShop()
	c.awaitWebhook()

	binary, err := sandbox.OperatorBinary()
	c.must(err)
	page, err := os.ReadFile("../../docs/getting-started.md")
	c.must(err)
	blocks := regexp.MustCompile("(?ms)^```sh\n(.*?)^```$").FindAllStringSubmatch(string(page), -1)
	wants := []string{"cluster", "Safe", "is in effect", "The shop went", "The edit was rejected.", "is in effect", "Revision " + first + " is in effect"}
	if len(blocks) != len(wants) {
		t.Fatalf("the page has %d sh blocks, and this test knows %d", len(blocks), len(wants))
	}
	for i, block := range blocks {
		shell := exec.CommandContext(t.Context(), "sh", "-ec", block[1])
		shell.Dir = "../.."
		shell.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + t.TempDir(), "PATH=" + filepath.Dir(binary) + ":" + c.BinDir + ":" + os.Getenv("PATH")}
		output, err := shell.CombinedOutput()
		t.Logf("%s%s", block[1], output)
		if err != nil || !strings.Contains(string(output), wants[i]) {
			t.Fatalf("%v; want %q in the output", err, wants[i])
		}
		var before, after int
		if _, moved, found := strings.Cut(string(output), "The shop went"); found {
			if _, err := fmt.Sscanf(moved, " from %d nodes to %d", &before, &after); err != nil || after >= before {
				t.Fatalf("the pods did not move onto fewer nodes: %v", err)
			}
		}
	}
}
