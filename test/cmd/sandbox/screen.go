package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	columns = 100
	indent  = "  "
)

// show runs one of our commands, and prints the last lines of its output, or for a negative count the first. Any other exit code is an error.
func show(ctx context.Context, cluster *sandbox.Cluster, lastLines, exitCode int, args ...string) error {
	result, err := cluster.RunCLI(ctx, args...)
	if err != nil {
		return err
	}
	if result.ExitCode != exitCode {
		return fmt.Errorf("%s exited with %d in place of %d:\n%s%s", args[0], result.ExitCode, exitCode, result.Stdout, result.Stderr)
	}
	lines := strings.Split(strings.TrimSuffix(result.Stdout, "\n"), "\n")
	if lastLines < 0 {
		lines = lines[:min(len(lines), -lastLines)]
	} else {
		lines = lines[max(0, len(lines)-lastLines):]
	}
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		// The commands wrap their sentences for a wider screen.
		for len(line) > columns && i+1 < len(lines) && strings.HasPrefix(lines[i+1], indent) {
			i++
			line += " " + strings.TrimSpace(lines[i])
		}
		fmt.Println(fold(line))
	}
	return nil
}

// fold breaks a line between words, where a terminal would break it within one.
func fold(line string) string {
	space := strings.LastIndex(line[:min(len(line), columns+1)], " ")
	if len(line) <= columns || space <= len(indent) {
		return line
	}
	return line[:space] + "\n" + fold(indent+line[space+1:])
}
