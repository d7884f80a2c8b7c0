// Package process runs children that cannot outlive their parent, however it ends.
package process

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a started child, in a process group of its own.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start starts cmd and appends its output to the file at logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	cmd.SysProcAttr.Setpgid = true

	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends Pdeathsig when the forking thread ends, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ExitCode reports the outcome.
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited tells whether the process has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process. As in a container runtime, death by a signal is 128 plus the signal.
func (p *Process) ExitCode() int {
	<-p.done
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Signal signals the process and its children.
func (p *Process) Signal(signal syscall.Signal) error {
	if p.Exited() {
		return os.ErrProcessDone
	}
	return syscall.Kill(-p.PID(), signal)
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL) // It fails only if the process is gone already.
	<-p.done
}

// Stop sends SIGTERM, and SIGKILL if the process is still there after the grace period.
func (p *Process) Stop(grace time.Duration) {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // As in Kill.
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
}

// Tail returns the last lines of a log, or the reason why it cannot be read.
func Tail(logPath string, lines int) string {
	log, err := os.ReadFile(logPath)
	if err != nil {
		return fmt.Sprintln(err)
	}
	start := len(log)
	for ; lines > 0 && start > 0; lines-- {
		start = bytes.LastIndexByte(log[:start-1], '\n') + 1
	}
	return string(log[start:])
}
