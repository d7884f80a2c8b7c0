package preview_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestAFailureIsClearAndLeavesNothing(t *testing.T) {
	const hangs = "exec sleep 600"
	for name, test := range map[string]struct {
		snapshot, script string
		args             []string
		interrupt        bool
		says             string
	}{
		"no nodes":                   {snapshot: write(t, "pods.yaml", pod("web-1", "a", "1", "")), says: "there are no nodes"},
		"no pods":                    {snapshot: write(t, "nodes.yaml", node("a", "")), says: "the snapshot has no pods"},
		"a what-if that is too slow": {script: hangs, args: []string{"--timeout=1s", "--without-nodes=pool=ingress"}, says: "Inconclusive"},
		"a scheduler that exits":     {script: "echo 'E0101 12:00:00.000000 1 run.go:1] no such plugin' >&2; exit 3", says: "exit status 3: no such plugin"},
		"a scheduler that hangs":     {script: hangs, says: "hangs"},
		"a run that is too slow":     {script: hangs, args: []string{"--timeout=1s"}, says: "Inconclusive"},
		"Ctrl-C":                     {script: "sleep 600 & echo $! >> $PIDS; wait", interrupt: true, says: "interrupted"},
		"no such node":               {args: []string{"--without-nodes=pool=none"}, says: "no node has labels that match pool=none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pids, snapshot := filepath.Join(t.TempDir(), "pids"), shop
			if test.snapshot != "" {
				snapshot = test.snapshot
			}
			program := write(t, "scheduler", fmt.Sprintf("#!/bin/sh\nPIDS=%q\necho $$ >> $PIDS\n%s", pids, test.script))
			cmd := command(t, append([]string{"preview", edit(t, "{}"), "--snapshot", snapshot, "--scheduler-binary", program}, test.args...)...)
			var output strings.Builder
			cmd.Stdout, cmd.Stderr = &output, &output
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			if test.interrupt {
				await(t, func() bool { return len(pidsIn(pids)) >= 2 })
				if err := cmd.Process.Signal(os.Interrupt); err != nil {
					t.Fatal(err)
				}
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(output.String(), test.says) {
				t.Errorf("got exit code %d, want 2 and %q:\n%s", cmd.ProcessState.ExitCode(), test.says, &output)
			}
			if left, err := os.ReadDir(strings.TrimPrefix(cmd.Env[0], "TMPDIR=")); err != nil || len(left) > 0 {
				t.Errorf("the temporary folder has %v: %v", left, err)
			}
			for _, pid := range pidsIn(pids) {
				await(t, func() bool { return !runs(pid) })
			}
		})
	}
}

func TestOneCandidateThatFailsLeavesTheOthers(t *testing.T) {
	t.Parallel()
	report, code := preview(t, shop, edit(t, "{imagePullSpec: example.com/scheduler, featureGates: {NoSuchGate: true}}"), edit(t, "{}"))
	if failed, other := report.Candidates[0], report.Candidates[1]; code != 2 || failed.Verdict != "Inconclusive" || !strings.Contains(failed.Error, "NoSuchGate") || other.Verdict != "Safe" {
		t.Errorf("got exit code %d, %s (%s) and %s", code, failed.Verdict, failed.Error, other.Verdict)
	}
}

func TestTheSchedulerComesFromUpstreamsImageOnly(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := strings.TrimPrefix(server.URL, "http://") + "/kube-scheduler"
	image, _ := mutate.ConfigFile(empty.Image, &imagev1.ConfigFile{OS: runtime.GOOS, Architecture: runtime.GOARCH}) // The empty image cannot fail.
	layer, err := crane.Layer(map[string][]byte{"usr/local/bin/kube-scheduler": fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\"\n", scheduler(t))})
	if err == nil {
		image, err = mutate.AppendLayers(image, layer)
	}
	if err == nil {
		err = crane.Push(image, repository+":v1.34.3")
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := run(t, "preview", edit(t, "{}"), "--snapshot", shop, "--scheduler-repository", repository); got.ExitCode != 0 {
		t.Errorf("with a mirror: %+v", got)
	}
	if got := run(t, "preview", edit(t, "{imagePullSpec: '"+repository+":v1.34.3'}"), "--snapshot", shop, "--scheduler-repository", repository); got.ExitCode != 2 || !strings.Contains(got.Stderr, "--in-cluster") {
		t.Errorf("with a custom image: %+v", got)
	}
	snapshot := write(t, "cluster.yaml", node("a", ""), pod("new-0", "", "1", ""))
	for _, command := range []string{"preview " + edit(t, "{}"), "explain new-0"} {
		got := run(t, append(strings.Fields(command), "--snapshot", snapshot, "--scheduler-repository", repository+"-absent")...)
		if !strings.Contains(got.Stderr, "--scheduler-binary") || !strings.Contains(got.Stderr, "--in-cluster") {
			t.Errorf("without the image, %s should name the flags that it has: %+v", command, got)
		}
	}
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	if err := sandbox.Poll(t.Context(), func(context.Context) error {
		if !done() {
			return errors.New("the processes are not as expected")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func pidsIn(file string) (pids []int) {
	data, _ := os.ReadFile(file) // It does not exist until a scheduler has started.
	for word := range strings.FieldsSeq(string(data)) {
		if pid, err := strconv.Atoi(word); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// runs is false for an orphan that has ended, and that nobody has reaped.
func runs(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ") && syscall.Kill(pid, 0) == nil
}
