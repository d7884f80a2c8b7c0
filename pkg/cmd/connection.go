package cmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/version"
)

// connection finds the cluster as kubectl does: by flags, KUBECONFIG, the home folder, or from inside a pod.
type connection struct{ clientcmd.ClientConfig }

func addConnectionFlags(command *cobra.Command) connection {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	command.Flags().StringVar(&rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file.")
	clientcmd.BindOverrideFlags(overrides, command.Flags(), names)
	return connection{clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)}
}

func (c connection) restConfig() (*rest.Config, error) {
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

func (c connection) clients() (*clients, error) {
	config, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 50, 100
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	ours, err := versioned.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	return &clients{
		host:        config.Host,
		kube:        kube,
		configs:     ours.KubeSchedulerV1alpha1().KubeSchedulerOperatorConfigs(),
		assignments: ours.AssignmentsV1alpha1(),
		visibility:  ours.VisibilityV1alpha1(),
	}, nil
}

type runFunc = func(command *cobra.Command, args []string) error

// withClients makes the RunE of a command that starts by connecting. Checks of usage belong in its PreRunE.
func (c connection) withClients(run func(*cobra.Command, *clients, []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		clients, err := c.clients()
		if err != nil {
			return err
		}
		return run(command, clients, args)
	}
}

// withConfig is withClients for a command whose optional argument names a config, by default the primary.
func (c connection) withConfig(run func(*cobra.Command, *clients, *operatorConfig) error) runFunc {
	return c.withClients(func(command *cobra.Command, clients *clients, args []string) error {
		name := v1alpha1.PrimaryName
		if len(args) > 0 {
			name = args[0]
		}
		config, err := clients.config(command.Context(), name)
		if err != nil {
			return err
		}
		return run(command, clients, config)
	})
}
