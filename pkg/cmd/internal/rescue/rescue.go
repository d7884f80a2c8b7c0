// Package rescue is the rescue command.
package rescue

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/selfhosting/rescue"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/selfhosting/rescuer"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rescue",
		Short: "Bind the operator's and the schedulers' own pods, when nothing else will",
		Long: `Bind the operator's and the schedulers' own waiting pods to nodes that fit, once. It is for a cluster
in which neither a scheduler nor the operator runs. No other pod is touched.

The exit code is 1 if a pod is left without a node.

With --watch it keeps doing so. While no scheduler renews the lease, it also deletes the operator's and
the schedulers' pods on nodes that have gone silent, so that they are replaced. The operator runs this
beside a primary, and so does the pod that bootstrap prints.`,
		Example: `  kube-scheduler-operator rescue && kube-scheduler-operator status --wait`,
		Args:    cobra.NoArgs,
	}
	connection := connect.AddFlags(command)
	options, flags := rescuer.Options{Lease: names.Lease(v1alpha1.PrimaryName, false)}, command.Flags()
	watch := flags.Bool("watch", false, "Keep running, and bind such pods as they come.")
	flags.StringVar(&options.Lease.Namespace, "lease-namespace", options.Lease.Namespace, "With --watch: the namespace of the primary's lease.")
	flags.BoolVar(&options.NetworkPods, "network-pods", false, "With --watch: also bind pods on the host network, until a scheduler has first taken the lease.")
	command.PreRunE = func(*cobra.Command, []string) error {
		if !*watch && (flags.Changed("lease-namespace") || options.NetworkPods) {
			return exit.Usagef("--lease-namespace and --network-pods need --watch")
		}
		return nil
	}
	command.RunE = connection.WithClients(func(command *cobra.Command, clients *connect.Clients, _ []string) error {
		if *watch {
			return rescuer.Run(command.Context(), clients.Kube, options)
		}
		return bindStuckPods(command.Context(), clients, command.OutOrStdout())
	})
	return command
}

func bindStuckPods(ctx context.Context, clients *connect.Clients, w io.Writer) error {
	nodes, err := clients.Nodes(ctx)
	if err != nil {
		return err
	}
	var stuck int
	var failures []error
	// The operator goes first: where room is short, it keeps trying for the rest.
	for _, namespace := range []string{names.OperatorNamespace, names.Namespace} {
		list, err := clients.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			failures = append(failures, clients.Failed("listing the pods of "+namespace, err))
			continue
		}
		for i := range list.Items {
			if pod := &list.Items[i]; rescue.Stuck(pod) {
				stuck++
				failures = append(failures, bindStuckPod(ctx, clients, pod, nodes, w))
			}
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if stuck == 0 {
		printer.Line(w, "No pod of the operator or of its schedulers is waiting for a node, so there is nothing to rescue.")
	} else {
		printer.Line(w, "Follow the recovery with '%s status --wait'.", version.Program())
	}
	return nil
}

func bindStuckPod(ctx context.Context, clients *connect.Clients, pod *corev1.Pod, nodes []*corev1.Node, w io.Writer) error {
	node, err := rescue.Bind(ctx, clients.Kube, pod, nodes)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		printer.Line(w, "Pod %s/%s no longer waits.", pod.Namespace, pod.Name)
	case errors.Is(err, rescue.ErrNoNode):
		return fmt.Errorf("pod %s/%s: %w; uncordon a node or make room, then run rescue again", pod.Namespace, pod.Name, err)
	case err != nil:
		return fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err)
	default:
		printer.Line(w, "Bound pod %s/%s to node %s.", pod.Namespace, pod.Name, node)
	}
	return nil
}
