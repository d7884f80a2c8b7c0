package cmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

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
