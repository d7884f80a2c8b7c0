package local

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runTethered runs a process that cannot outlive ours. In a group of its own, it does not get the terminal's Ctrl-C,
// and a wrapper script's children end with it.
func runTethered(command *exec.Cmd) error {
	// The signal is sent when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command.Run()
}
