package simulate

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/inpod"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
)

// guessedNodes is for a user who may run the pod, but not list the cluster's pods and nodes.
const guessedNodes = 50

// AddInCluster gives a command the flag for InCluster.
func (f *Flags) AddInCluster(command *cobra.Command) {
	command.Flags().BoolVar(&f.InCluster, "in-cluster", false,
		"run the schedulers' own images in a temporary pod in "+names.Namespace+", not on this machine; needs the operator")
}

func (f *Flags) checkInCluster() error {
	switch {
	case !f.InCluster:
		return nil
	case len(f.Snapshots) > 0:
		return exit.Usagef("--in-cluster reads the live cluster, so it cannot be used with --snapshot")
	case f.binary != "" || f.repository != "":
		return exit.Usagef("--in-cluster runs the images that the operator would, so it cannot be used with --scheduler-binary or --scheduler-repository")
	default:
		return nil
	}
}

// Job returns how to run the entries in a pod. The first is the baseline.
func (c *Cluster) Job(entries ...lineup.Entry) (job inpod.Job, err error) {
	if err := c.checkOperator(); err != nil {
		return job, err
	}
	job.Name, job.Image, job.PullSecrets = "rehearsal-"+rand.String(8), c.Env.OperatorImage, c.Env.ImagePullSecrets
	for _, entry := range entries {
		job.Schedulers = append(job.Schedulers, inpod.Scheduler{Label: entry.Label, Revision: entry.Revision, Stored: entry.Stored, Config: entry.Config})
	}
	if job.Size, err = inpod.Measure(c.command.Context(), c.Clients.Kube.CoreV1()); err != nil {
		job.Size = inpod.Guess(guessedNodes)
		c.Warn("the rehearsal's pod is sized for %d nodes and %d pods: %v", job.Size.Nodes, job.Size.Pods, err)
	}
	job.Warn = func(err error) { c.Warn("%v", err) }
	job.Credentials, err = apiserver.NewCredentials(len(entries))
	return job, err
}

func (c *Cluster) checkOperator() error {
	const otherwise = "or leave out --in-cluster to run on this machine"
	if _, err := c.Clients.ListConfigs(c.command.Context()); err != nil {
		return fmt.Errorf("--in-cluster needs the operator: %w, %s", err, otherwise)
	}
	if c.Env.OperatorImage == "" {
		return fmt.Errorf("--in-cluster needs the operator's image, and finds no record of it in namespace %s; "+
			"check that the operator runs and that you may read ConfigMaps there, %s", names.Namespace, otherwise)
	}
	return nil
}
