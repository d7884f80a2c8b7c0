package load

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// FileHelp describes the argument FILE.
const FileHelp = `FILE is a file, a folder, or - for standard input, as YAML or JSON. It holds a KubeSchedulerOperatorConfig,
a bare scheduler file, or a ConfigMap with one. The settings of Talos, AKS, kops, kubeadm, kind, k3s, RKE2
and OpenShift's Scheduler and SecondaryScheduler are read too.`

// OfflineFlags stand in for what the operator would learn from a cluster.
type OfflineFlags struct {
	// Name is the config that a bare scheduler file belongs to.
	Name              string
	image             string
	kubernetesVersion string
	strict            bool
}

// AddTo gives a command --name, --image, --kubernetes-version and --strict.
func (f *OfflineFlags) AddTo(command *cobra.Command) {
	command.Flags().StringVar(&f.Name, "name", v1alpha1.PrimaryName, "the config that a bare scheduler file belongs to; any but the default is a secondary")
	command.Flags().StringVar(&f.kubernetesVersion, "kubernetes-version", "", "the cluster's version, which picks the stock image and limits spec.version (default: the newest known)")
	command.Flags().StringVar(&f.image, "image", "", "the scheduler's image, for a bare scheduler file with plugins of its own")
	AddStrictFlag(command, &f.strict)
}

// AddStrictFlag gives a command --strict.
func AddStrictFlag(command *cobra.Command, strict *bool) {
	command.Flags().BoolVar(strict, "strict", false, "fail on a file's warnings too")
}

// Reader returns a reader that follows the flags.
func (f *OfflineFlags) Reader(command *cobra.Command, wants input.Wanted) Reader {
	reader := Reader{Command: command, Options: input.Options{Image: f.image, Wants: wants}, Strict: f.strict}
	if command.Flags().Changed("name") {
		reader.Options.Name = f.Name
	}
	return reader
}

// Environment returns the environment that the flags describe, or a usage error.
func (f *OfflineFlags) Environment() (revisions.Environment, error) {
	if f.Name == "" {
		return revisions.Environment{}, exit.Usagef("--name must not be empty")
	}
	if f.kubernetesVersion == "" {
		return revisions.Offline(nil), nil
	}
	kubernetes, err := version.ParseGeneric(f.kubernetesVersion)
	if err != nil || kubernetes.Major() != 1 || kubernetes.Minor() < upstream.OldestMinor {
		return revisions.Environment{}, exit.Usagef("--kubernetes-version must be a version from 1.%d on, such as 1.36.3, not %q", upstream.OldestMinor, f.kubernetesVersion)
	}
	return revisions.Offline(kubernetes), nil
}
