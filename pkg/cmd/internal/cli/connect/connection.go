// Package connect finds the cluster as kubectl does, and reads what several commands need from it.
package connect

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // A kubeconfig that works in kubectl must work in its plugin.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage/clientset"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
)

// Connection finds the cluster as kubectl does: by flags, KUBECONFIG, the home folder, or from inside a pod.
type Connection struct{ clientcmd.ClientConfig }

// AddFlags gives a command kubectl's connection flags.
func AddFlags(command *cobra.Command) Connection {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	flags.StringVar(&rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file.")
	clientcmd.BindOverrideFlags(overrides, flags, names)
	flags.VisitAll(func(flag *pflag.Flag) { _ = flags.SetAnnotation(flag.Name, connectionFlag, []string{"true"}) }) // It fails only for a flag that does not exist.
	command.Flags().AddFlagSet(flags)
	connection := Connection{clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)}
	CompleteFlag(command, clientcmd.FlagNamespace, connection.completeNamespace())
	return connection
}

const connectionFlag = "connection"

// IsConnectionFlag says whether AddFlags has added a flag, and the command has no use of its own for it.
func IsConnectionFlag(flag *pflag.Flag) bool { return flag.Annotations[connectionFlag] != nil }

// CompleteFlag has the shell complete a flag that the command has.
func CompleteFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
}

// RESTConfig returns the settings for a client.
func (c Connection) RESTConfig() (*rest.Config, error) {
	config, err := c.ClientConfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "kube-scheduler-operator/" + version.Get()
	return config, nil
}

// Clients sets up the clients, and makes no request.
func (c Connection) Clients() (*Clients, error) {
	config, err := c.RESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 50, 100
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	kube, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	ours, err := clientset.New(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	return &Clients{
		Host:        config.Host,
		Kube:        kube,
		Configs:     ours.KubeSchedulerV1alpha1().KubeSchedulerOperatorConfigs(),
		Assignments: ours.AssignmentsV1alpha1(),
		Visibility:  ours.VisibilityV1alpha1(),
	}, nil
}

// RunFunc is what a command runs.
type RunFunc = func(command *cobra.Command, args []string) error

// WithClients makes the RunE of a command that starts by connecting. Checks of usage belong in its PreRunE.
func (c Connection) WithClients(run func(*cobra.Command, *Clients, []string) error) RunFunc {
	return func(command *cobra.Command, args []string) error {
		clients, err := c.Clients()
		if err != nil {
			return err
		}
		return run(command, clients, args)
	}
}

// WithConfig is WithClients for a command whose optional argument names a config, by default the primary.
func (c Connection) WithConfig(run func(*cobra.Command, *Clients, *v1alpha1.KubeSchedulerOperatorConfig) error) RunFunc {
	return c.WithClients(func(command *cobra.Command, clients *Clients, args []string) error {
		name := v1alpha1.PrimaryName
		if len(args) > 0 {
			name = args[0]
		}
		config, err := clients.Config(command.Context(), name)
		if err != nil {
			return err
		}
		return run(command, clients, config)
	})
}
