// Command sandbox runs the operator on a throwaway local cluster, for `make demo` and `make sandbox`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/process"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	primary = "cluster"
	workers = 4

	defaultConfig = `
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata: {name: ` + primary + `}
spec: {}
`
)

type mode func(context.Context, *sandbox.Cluster) error

func main() {
	modes := map[string]mode{"demo": demo, "up": stayUp}
	if len(os.Args) != 2 || modes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: sandbox demo|up")
		os.Exit(2)
	}
	if err := run(modes[os.Args[1]]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(use mode) (err error) {
	// With SIGPIPE, `make demo | head` cleans up too.
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer cancel()

	fmt.Printf("Starting etcd, kube-apiserver and kube-controller-manager, with %d simulated workers\n", workers)
	cluster, err := sandbox.Start(ctx, sandbox.Options{Install: true, Nodes: append(sandbox.ControlPlane(2), sandbox.Workers(workers)...)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	fmt.Printf("Starting the operator, which deploys kube-scheduler %s with its defaults\n", cluster.Version)
	if err := cluster.StartOperator(ctx, sandbox.OperatorOptions{Serve: true}); err != nil {
		return err
	}
	if err := cluster.ApplyYAML(ctx, defaultConfig); err != nil {
		return err
	}
	if err := awaitInEffect(ctx, cluster); err != nil {
		return err
	}
	return use(ctx, cluster)
}

func awaitInEffect(ctx context.Context, cluster *sandbox.Cluster) error {
	start := time.Now()
	config, err := cluster.AwaitConfig(ctx, primary, "Progressing=False", "Active=True", "Degraded=False")
	if err != nil {
		return err
	}
	fmt.Printf("Revision %s is in effect after %.1f s, led by %s\n", config.Status.CurrentRevision, time.Since(start).Seconds(), config.Status.Leader)
	return nil
}

func stayUp(ctx context.Context, cluster *sandbox.Cluster) error {
	if err := enableVisibility(ctx, cluster); err != nil {
		return err
	}
	fmt.Printf(`
The sandbox is up. In another terminal:

  export KUBECONFIG=%q PATH=%q:"$PATH"
  kubectl get ksoc
  kubectl edit ksoc %s
  kubectl get clusterqueues

The operator logs to %s. Ctrl-C stops and removes everything.
`, cluster.Kubeconfig, cluster.BinDir, primary, cluster.OperatorLogPath())
	select {
	case <-ctx.Done():
		return nil
	case <-cluster.Operator().Done():
		return fmt.Errorf("the operator exited:\n%s", process.Tail(cluster.OperatorLogPath(), 20))
	}
}
