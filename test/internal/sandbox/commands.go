package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Kubectl runs kubectl as the administrator and returns its stdout. An error quotes its stderr.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.kubectl(ctx, "", args...)
}

// Apply runs kubectl apply on files, whose paths are absolute or relative to the root of the checkout.
func (c *Cluster) Apply(ctx context.Context, files ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	args := []string{"apply"}
	for _, file := range files {
		if !filepath.IsAbs(file) {
			file = filepath.Join(root, file)
		}
		args = append(args, "--filename", file)
	}
	_, err = c.Kubectl(ctx, args...)
	return err
}

// ApplyYAML runs kubectl apply on one or more documents.
func (c *Cluster) ApplyYAML(ctx context.Context, documents string) error {
	_, err := c.kubectl(ctx, documents, "apply", "--filename", "-")
	return err
}

// RunKubectl is Kubectl for a caller that wants its warnings or its exit code.
func (c *Cluster) RunKubectl(ctx context.Context, stdin string, args ...string) (Result, error) {
	cmd := c.adminCommand(ctx, filepath.Join(c.BinDir, "kubectl"), args)
	cmd.Stdin = strings.NewReader(stdin)
	return Run(cmd)
}

func (c *Cluster) kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	result, err := c.RunKubectl(ctx, stdin, args...)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("kubectl %s: %s", strings.Join(args, " "), strings.TrimSpace(result.Stderr))
	}
	return result.Stdout, err
}

// RunCLI runs the operator's binary as the administrator.
func (c *Cluster) RunCLI(ctx context.Context, args ...string) (Result, error) {
	binary, err := OperatorBinary()
	if err != nil {
		return Result{}, err
	}
	return Run(c.adminCommand(ctx, binary, args))
}

func (c *Cluster) adminCommand(ctx context.Context, binary string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(c.environment(), "KUBECONFIG="+c.Kubeconfig)
	return cmd
}

// Run runs a command to its end. An exit code is a result, not an error.
func Run(cmd *exec.Cmd) (Result, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// As in package process: the child dies with the thread that forked it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	err := cmd.Run()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.Exited() {
		err = nil
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}, err
}
