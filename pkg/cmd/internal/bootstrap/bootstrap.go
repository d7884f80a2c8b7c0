// Package bootstrap is the bootstrap command.
package bootstrap

import (
	"path"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/install"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bootstrap --image REF",
		Short: "Print a static pod that starts the operator in a cluster without a scheduler",
		Long: `Print a static pod for control-plane nodes. It keeps doing what rescue does, with the stock
scheduler's kubeconfig, so a cluster can be installed with this operator's scheduler as its only one.
Until a scheduler has run, it also binds the pods on the host network, such as kube-proxy and the
network plugin, without which the operator cannot start.`,
		Example: `  kube-scheduler-operator bootstrap --image registry.example.com/kube-scheduler-operator:v1 \
    > /etc/kubernetes/manifests/kube-scheduler-bootstrap.yaml`,
		Args: cobra.NoArgs,
	}
	image := command.Flags().String("image", "", "the operator's image (required)")
	kubeconfig := command.Flags().String("scheduler-kubeconfig", "/etc/kubernetes/scheduler.conf", "path on the node of the scheduler's kubeconfig, with its certificates embedded")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if *image == "" {
			return exit.Usagef("--image is required: it names the operator's image")
		}
		if err := (install.Options{Image: *image}).Validate(); err != nil {
			return exit.Usage(err)
		}
		if !path.IsAbs(*kubeconfig) {
			return exit.Usagef("--scheduler-kubeconfig %q is not an absolute path", *kubeconfig)
		}
		document, err := yaml.Marshal(install.BootstrapPod(*image, path.Clean(*kubeconfig)))
		if err != nil {
			return err
		}
		_, err = command.OutOrStdout().Write(document)
		return err
	}
	return command
}
