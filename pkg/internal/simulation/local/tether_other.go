//go:build !linux

package local

import "os/exec"

func runTethered(command *exec.Cmd) error { return command.Run() }
