// Command kube-scheduler-operator runs the operator, and the commands that check and inspect its configs.
package main

import (
	"os"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd"
)

func main() {
	os.Exit(cmd.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
