// Package manifests is the manifests command.
package manifests

import (
	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/manifests"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/install"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "manifests --image REF",
		Short: "Print the install for a cluster without a cluster-version operator",
		Long: `Print the install for a cluster without a cluster-version operator. It holds no config, so applying
it starts no scheduler. A pull secret must exist in both openshift-scheduler-operator and
openshift-scheduler.`,
		Example: `  kube-scheduler-operator manifests --image registry.example.com/kube-scheduler-operator:v1 | kubectl apply -f -`,
		Args:    cobra.NoArgs,
	}
	var options install.Options
	flags := command.Flags()
	flags.StringVar(&options.Image, "image", "", "the operator's image (required)")
	flags.StringVar(&options.SchedulerRepository, "scheduler-repository", "", "repository of the scheduler images, in place of upstream's")
	flags.StringSliceVar(&options.ImagePullSecrets, "image-pull-secret", nil, "pull secret for the operator, and for schedulers whose configs name none")
	flags.BoolVar(&options.SkipKubeSystem, "skip-kube-system", false, "leave out the Role and RoleBinding in kube-system, for a cluster that forbids them")
	flags.StringVar(&options.Monitoring, "monitoring", "", "add ServiceMonitors, alerts and a dashboard, for the Prometheus whose ServiceAccount is `NAMESPACE/NAME`")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if options.Image == "" {
			return exit.Usagef("--image is required: it names the operator's image")
		}
		if err := options.Validate(); err != nil {
			return exit.Usage(err)
		}
		documents, err := install.Render(manifests.FS, options)
		if err != nil {
			return err
		}
		_, err = command.OutOrStdout().Write(documents)
		return err
	}
	return command
}
