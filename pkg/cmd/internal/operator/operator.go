// Package operator is the operator command.
package operator

import (
	"flag"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
)

// gcPercent is half of Go's default. The heap is caches that hardly change, so collections are rare either way.
const gcPercent = 50

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var options operator.Options
	options.Image, options.Release = os.Getenv("IMAGE"), os.Getenv("OPERATOR_IMAGE_VERSION")
	options.ImageVersion, _ = version.ParseGeneric(os.Getenv("OPERAND_IMAGE_VERSION")) // Without one, the API server's stands in.
	if options.ImageVersion != nil && options.ImageVersion.Major() == 0 {
		options.ImageVersion = nil // The payload's placeholder.
	}
	options.OperatorImage = os.Getenv("OPERATOR_IMAGE")
	options.Hostname, _ = os.Hostname() // Without one, no pod is the operator's.
	command := &cobra.Command{
		Use:   "operator",
		Short: "Run the operator, in a pod or from a laptop",
		Long: `Run the operator, in a pod or from a laptop.

It reads these variables:
  IMAGE                   the scheduler image for configs that choose none (default: upstream's,
                          at the API server's version)
  OPERAND_IMAGE_VERSION   the Kubernetes version of that image (default: the API server's)
  OPERATOR_IMAGE_VERSION  on OpenShift, the version that the ClusterOperator reports
  OPERATOR_IMAGE          outside a pod, the operator's own image, which rehearsals run`,
		Example: `  kube-scheduler-operator operator --kubeconfig admin.conf --leader-elect=false`,
		Args:    cobra.NoArgs,
	}
	connection := connect.AddFlags(command)
	flags := command.Flags()
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "Act only while holding the operator's lease. Switch this off only for a lone operator.")
	flags.StringVar(&options.SchedulerRepository, "scheduler-repository", "", "Repository of the scheduler images, in place of upstream's.")
	flags.StringSliceVar(&options.ImagePullSecrets, "image-pull-secret", nil, "Pull secret for schedulers whose configs name none.")
	flags.BoolVar(&options.IssueCertificate, "scheduler-certificate", false, "Issue a certificate for the schedulers' metrics, so that Prometheus can verify them.")
	flags.StringVar(&options.Listen, "listen", "", "Address for health, metrics, the webhooks and the visibility API over HTTPS, such as :8443. Without it nothing is served or registered.")
	flags.StringVar(&options.AdvertiseAddress, "advertise-address", "", "HOST:PORT at which the API server reaches --listen, for an operator that is not behind its Service.")

	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	flags.AddGoFlag(logging.Lookup("v"))
	flags.AddGoFlag(logging.Lookup("vmodule"))

	command.RunE = func(command *cobra.Command, _ []string) error {
		defer klog.Flush()
		if options.AdvertiseAddress != "" {
			if options.Listen == "" {
				return exit.Usagef("--advertise-address needs --listen")
			}
			if err := serving.CheckAddress(options.AdvertiseAddress); err != nil {
				return exit.Usagef("--advertise-address: %v", err)
			}
		}
		config, err := connection.RESTConfig()
		if err != nil {
			return err
		}
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(gcPercent)
		}
		return operator.Run(command.Context(), config, options)
	}
	return command
}
