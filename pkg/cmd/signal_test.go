//go:build unix

package cmd

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
)

// hangingUp is a terminal that closes while it is read.
type hangingUp struct{ t *testing.T }

func (h hangingUp) Read([]byte) (int, error) {
	if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
		return 0, err
	}
	<-h.t.Context().Done()
	return 0, h.t.Context().Err()
}

func TestAHangupLetsACommandEndByItself(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the tests run under nohup")
	}
	var output strings.Builder
	if code := Main([]string{"validate", "-"}, hangingUp{t}, &output, &output); code != exit.CodeFailure || !strings.Contains(output.String(), "interrupted") {
		t.Errorf("exit code %d: %s", code, output.String())
	}
}
