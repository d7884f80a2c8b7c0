// Package snapshot is the snapshot command.
package snapshot

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Print what a scheduler sees of the cluster, for preview and explain",
		Long: `Print the nodes, the pods and everything else that a scheduler reads, from all namespaces, as one List.
Give the file to preview or explain with --snapshot, or attach it to a bug report.

The pods' environment variables, commands and arguments are left out, as are annotations that scheduling
does not read. Names, labels and image names stay. The command only reads, and needs no operator.`,
		Example: `  kube-scheduler-operator snapshot > cluster.json
  kube-scheduler-operator snapshot --context staging -o yaml > staging.yaml`,
		Args: cobra.NoArgs,
	}
	connection := connect.AddFlags(command)
	format := printer.AddFormatFlag(command, printer.FormatJSON, printer.FormatYAML)
	command.Flag("namespace").Usage = "has no effect: pods of all namespaces share the nodes"

	command.RunE = connection.WithClients(func(command *cobra.Command, clients *connect.Clients, _ []string) error {
		config, err := connection.RESTConfig()
		if err != nil {
			return err
		}
		source, err := snapshot.Live(config)
		if err != nil {
			return err
		}
		options := snapshot.WriteOptions{YAML: *format == printer.FormatYAML, LeftOut: func(resource schema.GroupResource) {
			printer.Line(command.ErrOrStderr(), "warning: you may not list %s, so the snapshot has none", resource)
		}}
		if options.ServerVersion, err = serverVersion(command.Context(), clients); err != nil {
			return clients.Failed("asking for the cluster's version", err)
		}
		if err := snapshot.Write(command.Context(), command.OutOrStdout(), source, options); err != nil {
			return clients.Failed("the snapshot is incomplete", err)
		}
		return nil
	})
	return command
}

// serverVersion exists because the discovery client's own method takes no context.
func serverVersion(ctx context.Context, clients *connect.Clients) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, connect.FirstAnswerLimit)
	defer cancel()
	body, err := clients.Kube.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	err = json.Unmarshal(body, &info)
	return info.GitVersion, err
}
