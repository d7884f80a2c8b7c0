// Package local runs the schedulers of a rehearsal as processes on this machine.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// Program is a scheduler, and how to run it.
type Program struct {
	scheduler.Description
	Binary string
	// Config is its effective file.
	Config string
	// Args are flags besides those that every rehearsal needs.
	Args []string
	// Log, if set, gets all that the process prints.
	Log io.Writer
}

// Setup returns one for programs, of which the first is the baseline. arrange, if set, decides how they run together.
func Setup(source snapshot.Source, programs []Program, arrange func([]scheduler.Description) []scheduler.Description) (simulation.Setup, error) {
	credentials, err := apiserver.NewCredentials(len(programs))
	if err != nil {
		return simulation.Setup{}, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return simulation.Setup{}, fmt.Errorf("starting the simulated cluster: %w", err)
	}
	setup := simulation.Setup{Source: source, Listener: listener, Credentials: credentials}
	for _, program := range programs {
		setup.Schedulers = append(setup.Schedulers, program.Description)
	}
	described := setup.Schedulers
	if arrange != nil {
		described = arrange(described)
	}
	setup.Schedulers, setup.Launch = described, func(ctx context.Context, n int) error {
		program := programs[n]
		program.Description = described[n]
		guest := simulation.GuestConfig(described, n, func(n int) string { return programs[n].Config })
		return program.run(ctx, guest, scheduler.Connection{Credentials: credentials, N: n, Address: listener.Addr().String(), Cores: runtime.GOMAXPROCS(0)})
	}
	return setup, nil
}

func (p Program) run(ctx context.Context, guest string, connection scheduler.Connection) error {
	kubeconfig, err := connection.Credentials.Kubeconfig(connection.N, connection.Address)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rehearsal-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	kubeconfigPath, configPath := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "config.yaml")
	connection.KubeconfigPath = kubeconfigPath
	config, err := p.Description.Config(p.Config, guest, connection)
	if err := cmp.Or(err, os.WriteFile(kubeconfigPath, kubeconfig, 0o600), os.WriteFile(configPath, []byte(config), 0o600)); err != nil {
		return err
	}

	log := &tail{}
	command := exec.CommandContext(ctx, p.Binary, append([]string{"--config=" + configPath, "--secure-port=0"}, p.Args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KUBECONFIG=") || strings.HasPrefix(entry, "KUBERNETES_")
	})
	command.Stdout = io.MultiWriter(log, cmp.Or(p.Log, io.Discard))
	command.Stderr, command.WaitDelay = command.Stdout, time.Second
	err = cmp.Or(runTethered(command), errors.New("exit status 0"))
	if words := wording.LastWords(string(log.kept)); words != "" {
		return fmt.Errorf("%w: %s", err, words)
	}
	return err
}

// tail keeps the end of a log.
type tail struct{ kept []byte }

func (t *tail) Write(data []byte) (int, error) {
	const size = 256 << 10
	if t.kept = append(t.kept, data...); len(t.kept) > 2*size {
		t.kept = slices.Clone(t.kept[len(t.kept)-size:])
	}
	return len(data), nil
}
